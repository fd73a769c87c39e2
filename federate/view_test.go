package federate_test

import (
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

func TestObjectIsKnownUntilOnRemove(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, observer := fx.joinObjectPeer("owner"), fx.joinObjectPeer("observer")
		checkKnown := func(o *federate.Object) {
			OK(observer.RequestUpdate(fx.ctx, o, nil))
			OK(observer.Acquire(fx.ctx, o, nil, observer.position))
			observer.appendLog("known", Must(observer.Object(fx.ctx, "ada")) == o)
		}
		Must(observer.SubscribeObjects(fx.ctx, "Craft.Tug", federate.Observer{
			OnDiscover: checkKnown,
			OnReflect:  func(c *federate.Change) { checkKnown(c.Object()) },
			OnRemove: func(c *federate.Change) {
				fx.expectError(observer.RequestUpdate(fx.ctx, c.Object(), nil), exception.ObjectInstanceNotKnown)
				observer.appendLog("removed")
			},
		}))
		ada := Must(owner.RegisterNamed(fx.ctx, owner.tug, "ada"))
		OK(owner.Update(fx.ctx, ada, owner.position.With([]byte("1"))))
		OK(owner.Delete(fx.ctx, ada, nil))
		fx.expectLog(observer.peer, "known true", "known true", "removed")
	})
}

func TestUpdateBeforeOnRemoveIsAccepted(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		first, second := fx.joinOwnershipPair()
		OK(first.Divest(fx.ctx, first.ada, nil, first.position))
		OK(second.Acquire(fx.ctx, second.ada, nil, second.position))
		OK(first.Delete(fx.ctx, first.ada, nil))
		OK(second.Update(fx.ctx, second.ada, second.position.With([]byte("1"))))
		fx.expectLog(second.peer, "offered", "acquired", "remove")
		OK(second.Resign(fx.ctx))
	})
}

func TestOwnsIsFalseInHandlerBeforeOnAcquired(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		first, second := fx.joinOwnershipPair()
		logOwnership := func(o *federate.Object, _ []federate.Attribute, _ []byte) {
			second.appendLog(Must(second.Owns(fx.ctx, o, second.position)))
		}
		second.OnTransfers(federate.Transfers{OnOffered: logOwnership, OnAcquired: logOwnership})
		OK(first.Divest(fx.ctx, first.ada, nil, first.position))
		OK(second.Acquire(fx.ctx, second.ada, nil, second.position))
		fx.expectLog(second.peer, "false", "true")
	})
}

func TestTimeQueriesInHandlerPrecedeGrant(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		sender, receiver := fx.joinPublisher("sender", federate.WithLookahead(1)), fx.joinPublisher("receiver", federate.WithLookahead(20))
		Must(receiver.Subscribe(fx.ctx, "Note", func(*federate.Interaction) {
			now, lookahead, lits := receiver.Now(), Must(receiver.Lookahead(fx.ctx)), Must(receiver.LITS(fx.ctx))
			receiver.log = append(receiver.log, now.String()+" "+lookahead.String()+" "+lits.String())
		}))
		OK(receiver.SetLookahead(fx.ctx, 1))
		Must(sender.SendAt(fx.ctx, sender.note, 3))
		Must(sender.SendAt(fx.ctx, sender.note, 4))
		Must(sender.Advance(fx.ctx, 15))
		Must(receiver.Advance(fx.ctx, 10))
		fx.expectLog(receiver, "0 20 4", "0 20 16")
	})
}
