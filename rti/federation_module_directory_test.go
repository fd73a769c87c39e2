package rti_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti"
	. "github.com/rtid/rtid/test/testutil"
)

// openModuleDirectory returns a directory that holds "my note.fed", and whose parent holds "outside.fed".
func openModuleDirectory(t *testing.T) *os.Root {
	parent := t.TempDir()
	directory := filepath.Join(parent, "modules")
	OK(os.MkdirAll(filepath.Join(directory, "nested"), 0o700))
	for _, name := range []string{"modules/my note.fed", "modules/nested/inner.fed", "outside.fed"} {
		OK(os.WriteFile(filepath.Join(parent, name), []byte(noteModel), 0o600))
	}
	root := Must(os.OpenRoot(directory))
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestNamedModuleResolvesOnlyInModuleDirectory(t *testing.T) {
	root := openModuleDirectory(t)
	outside := filepath.Join(root.Name(), "..", "outside.fed")
	_ = os.Symlink(outside, filepath.Join(root.Name(), "link.fed")) // without the privilege on Windows, the file is absent
	client := connectClient(t, Serve(t, rti.New(rti.Config{Modules: root})), "")
	for _, designator := range []string{
		"my note.fed", "/home/user/my note.fed", `C:\models\my note.fed`, "file:///C:/models/my%20note.fed",
		"jar:file:/opt/federate.jar!/models/my%20note.fed", "http://localhost/my%20note.fed?path=a/b#c",
	} {
		client.expectCallException(newCreateCall(&pb.Module{Url: designator}), "")
		client.expectCallReply(`destroy {name: "f"}`, `destroy {}`)
	}
	for _, designator := range []string{
		"", ".", "..", "nested", "nested/inner.fed", "../outside.fed", "file:..%2Foutside.fed", outside, "file://" + outside, "link.fed",
	} {
		client.expectCallException(newCreateCall(&pb.Module{Url: designator}), exception.CouldNotOpenFOM)
	}
}

func TestJoinAtRelayUsesRelayModuleDirectory(t *testing.T) {
	t.Parallel()
	leader, gossip := newNode(t, "leader")
	relay, listener := rti.New(rti.Config{Modules: openModuleDirectory(t)}), ListenLoopback()
	Must(relay.JoinCluster(leader.ctx, rti.Membership{Node: "relay", Address: listener.Addr().String(), Gossip: NewLoopbackAddress(), Join: []string{gossip}}))
	client := connectClient(t, ServeOn(t, relay, listener), "")
	leader.joinFederate("resident")
	const join = `join_unnamed_with_modules {federation: "f" modules {modules {url: %q}}}`
	client.expectCallException(parseText[pb.Call](fmt.Sprintf(join, "absent.fed")), exception.CouldNotOpenFOM)
	client.expectCallException(parseText[pb.Call](fmt.Sprintf(join, "my note.fed")), "")
	client.expectCallException(parseText[pb.Call](`get_interaction_class_handle {name: "Note"}`), "")
}
