package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rtid/rtid/rti/internal/blobstore"
)

var registryStoreLimits = blobstore.Limits{Saves: 1024, SaveBytes: 64 << 20, DirectoryBytes: 1 << 30}

// registryStore persists the names that the bootstrap node has granted to other nodes, since it may
// restart while all nodes that know of them are unreachable. The store's lock comes before any other.
type registryStore struct {
	blobs blobstore.Store
	file  string

	mu        sync.Mutex
	written   []byte
	failing   bool                    // the last write failed, and is retried in the next maintenance period
	recovered map[string][]nodeRecord // from the previous incarnation, and not yet checked with their leaders
}

// openStore loads what the previous incarnation wrote. Clusters on one host differ in their key or port, and so in their file.
func (l *nameRegistry) openStore(gossipKey []byte) error {
	config := l.node.config
	if config.StateDirectory == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(l.node.GossipAddress())
	id := sha256.Sum256(fmt.Appendf(nil, "%q %s %x", config.Name, port, gossipKey))
	d := &registryStore{blobs: blobstore.New(config.StateDirectory, registryStoreLimits), file: fmt.Sprintf("%x.json", id[:8]), written: []byte("{}")}
	if err := d.loadFile(); err != nil {
		return fmt.Errorf("the names that this node granted cannot be read from %s; remove that file to forget them: %w", filepath.Join(config.StateDirectory, d.file), err)
	}
	l.store = d
	for federation, leaders := range d.recovered {
		l.leaders[federation] = slices.Clone(leaders)
	}
	return nil
}

func (d *registryStore) loadFile() error {
	text, err := d.blobs.Get(d.file)
	if errors.Is(err, blobstore.ErrMissing) {
		return nil
	} else if err != nil {
		return err
	}
	d.written = text
	return json.Unmarshal(text, &d.recovered)
}

// writeStore only logs a failure: a bootstrap node without a disk still serves a cluster that stays connected.
func (l *nameRegistry) writeStore() {
	d := l.store
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	text := encodeJSON(l.listRemoteGrants())
	if bytes.Equal(text, d.written) {
		return
	}
	err := d.blobs.Put(d.file, text)
	if err == nil {
		d.written = text
	} else if !d.failing {
		l.node.config.Logger.Warn("the granted names will not outlast a restart", "cause", err)
	}
	d.failing = err != nil
}

func (l *nameRegistry) listRemoteGrants() map[string][]nodeRecord {
	granted := map[string][]nodeRecord{}
	for federation, leaders := range l.cloneLeaders() {
		for _, leader := range leaders {
			if current, _ := l.node.members.findByName(leader.Name); leader.Name != l.node.Name() && !current.Left {
				granted[federation] = append(granted[federation], leader)
			}
		}
	}
	return granted
}

func (l *nameRegistry) cloneLeaders() map[string][]nodeRecord {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := make(map[string][]nodeRecord, len(l.leaders))
	for federation, leaders := range l.leaders {
		all[federation] = slices.Clone(leaders)
	}
	return all
}

// pruneStore removes the recovered federations that have ended, once their leaders are reachable. Calls must not overlap.
func (l *nameRegistry) pruneStore(ctx context.Context) {
	if l.store == nil {
		return
	}
	for federation, leaders := range l.store.recovered {
		if !slices.ContainsFunc(leaders, l.isUnreachable) {
			l.pruneName(ctx, federation)
			delete(l.store.recovered, federation)
		}
	}
	l.writeStore()
}

func (l *nameRegistry) isUnreachable(leader nodeRecord) bool {
	current, _ := l.node.members.findByName(leader.Name)
	return !current.isAlive() && !current.Left
}
