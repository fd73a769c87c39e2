package execution

import (
	"testing"

	pb "github.com/rtid/rtid/proto/rtid/v1"
)

func TestViewDiscardsOldestRemovalsBeyondLimit(t *testing.T) {
	var v view
	v.update(&pb.View{Scope: pb.View_SCOPE_REMOVALS})
	const objectCount = 8
	attributes := make([]attribute, maxViewBytes/attributeBytes/(objectCount/2))
	for handle := range uint32(objectCount) {
		v.recordRemoval(&object{handle: handle, name: "reused", attributes: attributes})
	}
	if kept := v.removedByName["reused"]; len(kept) != 3 || len(v.removed) != 3 || kept[0].handle != 5 {
		t.Fatalf("the view keeps %v, expected the objects 5 to 7", v.removed)
	}
	v.update(&pb.View{Scope: pb.View_SCOPE_REMOVALS, CallbackCount: objectCount})
	if entryCount := len(v.changes) + len(v.removed) + len(v.removedByName); entryCount != 0 || v.changesBytes != 0 {
		t.Fatalf("the view keeps %d entries and %d bytes after every removal has begun", entryCount, v.changesBytes)
	}
}
