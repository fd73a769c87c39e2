package cluster_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rtid/rtid/rti/internal/cluster"
	. "github.com/rtid/rtid/test/testutil"
)

// grantNameAndCrash returns the settings of a bootstrap node that granted "f" to the node b, and has crashed along with it.
func grantNameAndCrash(t *testing.T) cluster.Config {
	t.Parallel()
	config := cluster.Config{Name: "a", StateDirectory: t.TempDir()}
	a := Must(tryStartNode(t, config))
	b := startTestNode(t, "b", a.GossipAddress())
	expectError(t, a.Claim(t.Context(), "own"), nil)
	expectError(t, b.Claim(t.Context(), "f"), nil)
	a.crashNode()
	b.crashNode()
	config.Gossip = a.GossipAddress()
	return config
}

func TestIsolatedBootstrapNodeRecoversGrantsAfterRestart(t *testing.T) {
	a := Must(tryStartNode(t, grantNameAndCrash(t)))
	expectErrorText(t, a.Claim(t.Context(), "f"), `may still run on the node "b"`)
	expectError(t, a.Claim(t.Context(), "own"), nil)
	expectError(t, a.Claim(t.Context(), "new"), nil)
	startTestNode(t, "b", a.GossipAddress())
	WaitFor(t, "the bootstrap node removes the name that b no longer leads", func() bool { return !a.HasRegisteredLeader("f") })
	expectError(t, a.Claim(t.Context(), "f"), nil)
}

func TestCorruptRegistryErrorNamesFile(t *testing.T) {
	config := grantNameAndCrash(t)
	file := Must(filepath.Glob(filepath.Join(config.StateDirectory, "*.json")))[0]
	expectError(t, os.WriteFile(file, []byte(`{"f":`), 0o600), nil)
	if _, err := tryStartNode(t, config); err == nil || !strings.Contains(err.Error(), file) {
		t.Fatalf("got %v", err)
	}
}

func TestRegistryWriteIsRetriedAfterDiskFailure(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	a := Must(tryStartNode(t, cluster.Config{Name: "a", StateDirectory: state}))
	expectError(t, errors.Join(os.RemoveAll(state), os.WriteFile(state, nil, 0o600)), nil)
	expectError(t, startTestNode(t, "b", a.GossipAddress()).Claim(t.Context(), "f"), nil)
	expectError(t, os.Remove(state), nil)
	WaitFor(t, "the name is written", func() bool { return len(Must(filepath.Glob(filepath.Join(state, "*.json")))) == 1 })
}
