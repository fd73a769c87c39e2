package federate_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	. "github.com/rtid/rtid/test/testutil"
)

// ownershipPeer is an objectPeer that knows the object ada, publishes its attribute Place, and logs transfers.
type ownershipPeer struct {
	*objectPeer
	ada *federate.Object
}

// joinOwnershipPair joins two ownership peers. The first peer registers ada.
func (fx *fixture) joinOwnershipPair(secondOptions ...federate.Option) (*ownershipPeer, *ownershipPeer) {
	first, second := fx.joinOwnershipPeer("first"), fx.joinOwnershipPeer("second", secondOptions...)
	first.ada = Must(first.RegisterNamed(fx.ctx, first.tug, "ada"))
	for second.ada == nil {
		OK(second.Receive(fx.ctx))
	}
	return first, second
}

func (fx *fixture) joinOwnershipPeer(name string, options ...federate.Option) *ownershipPeer {
	p := &ownershipPeer{objectPeer: fx.joinObjectPeer(name, options...)}
	Must(p.SubscribeObjects(fx.ctx, "Craft.Tug", federate.Observer{
		OnDiscover: func(o *federate.Object) { p.ada = o },
		OnReflect:  func(c *federate.Change) { p.appendLog("reflect", string(c.Value(p.position))) },
		OnRemove:   func(*federate.Change) { p.appendLog("remove") },
	}))
	newLogHandler := func(event string) federate.TransferHandler {
		return func(o *federate.Object, attributes []federate.Attribute, tag []byte) {
			if o == p.ada && slices.Contains(attributes, p.position) {
				p.appendLog(event, string(tag))
			}
		}
	}
	p.OnTransfers(federate.Transfers{
		OnOffered: newLogHandler("offered"), OnAcquired: newLogHandler("acquired"), OnUnavailable: newLogHandler("unavailable"),
		OnCancelled: newLogHandler("cancelled"), OnReleaseRequest: newLogHandler("release"), OnOfferTaken: newLogHandler("taken"),
	})
	return p
}

func (fx *fixture) expectOwner(requester *ownershipPeer, expected *ownershipPeer) {
	fx.Helper()
	owner, owned, err := requester.Owner(fx.ctx, requester.ada, requester.position)
	if err != nil || owned != (expected != nil) || owned && owner != expected.Handle() || Must(requester.Owns(fx.ctx, requester.ada, requester.position)) != (requester == expected) {
		fx.Fatalf("the owner is %v, %v: %v", owner, owned, err)
	}
}

func TestPullingOwnership(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) { fx.checkPullTransfer(fx.joinOwnershipPair()) })
}

func (fx *fixture) checkPullTransfer(owner, acquirer *ownershipPeer) {
	position := owner.position
	OK(acquirer.AcquireIfAvailable(fx.ctx, acquirer.ada, []byte("a"), position))
	OK(acquirer.Acquire(fx.ctx, acquirer.ada, []byte("b"), position))
	OK(owner.DenyRelease(fx.ctx, owner.ada, []byte("no"), position))
	OK(acquirer.Acquire(fx.ctx, acquirer.ada, []byte("c"), position))
	OK(acquirer.CancelAcquisition(fx.ctx, acquirer.ada, position))
	OK(acquirer.Acquire(fx.ctx, acquirer.ada, []byte("d"), position))
	if actual := Must(owner.DivestIfWanted(fx.ctx, owner.ada, []byte("yes"))); !slices.Equal(actual, []federate.Attribute{position}) {
		fx.Errorf("divested %v", actual)
	}
	fx.expectLog(acquirer.peer, "unavailable a", "unavailable no", "cancelled", "acquired yes")
	OK(acquirer.Update(fx.ctx, acquirer.ada, position.With([]byte("here"))))
	fx.expectLog(owner.peer, "release b", "release c", "release d", "reflect here")
	fx.expectOwner(owner, acquirer)
}

func TestPushingOwnership(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, acquirer := fx.joinOwnershipPair()
		position := owner.position
		OK(errors.Join(owner.Offer(fx.ctx, owner.ada, []byte("a"), position), owner.CancelOffer(fx.ctx, owner.ada, position)))
		OK(owner.Offer(fx.ctx, owner.ada, []byte("b"), position))
		fx.expectError(owner.ConfirmOffer(fx.ctx, owner.ada, nil, position), exception.NoAcquisitionPending)
		OK(acquirer.AcquireIfAvailable(fx.ctx, acquirer.ada, []byte("c"), position))
		fx.expectOwner(owner, owner)
		OK(owner.ConfirmOffer(fx.ctx, owner.ada, []byte("d"), position))
		fx.expectLog(acquirer.peer, "offered a", "offered b", "acquired d")
		OK(acquirer.Divest(fx.ctx, acquirer.ada, []byte("e"), position))
		fx.expectLog(owner.peer, "taken c", "offered e")
		fx.expectOwner(owner, nil)
	})
}

func TestRejectedResignLeavesFederateJoined(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, acquirer := fx.joinOwnershipPair()
		OK(acquirer.Acquire(fx.ctx, acquirer.ada, nil, acquirer.position))
		fx.expectError(owner.ResignWith(fx.ctx, federate.NoAction), exception.FederateOwnsAttributes)
		fx.expectError(acquirer.ResignWith(fx.ctx, federate.DeleteThenDivest), exception.OwnershipAcquisitionPending)
		fx.expectLog(owner.peer, "release")
		OK(owner.ResignWith(fx.ctx, federate.DivestAttributes))
		fx.expectError(owner.Poll(), exception.NotConnected)
		fx.expectLog(acquirer.peer, "acquired")
	})
}

func TestObjectsMayOutliveLostFederate(t *testing.T) {
	runOnEachTransport(t, func(fx *fixture) {
		owner, acquirer := fx.joinOwnershipPair()
		fx.expectError(owner.SetAutomaticResign(fx.ctx, 9), exception.InvalidResignAction)
		OK(owner.SetAutomaticResign(fx.ctx, federate.DivestAttributes))
		if normalizeTime, other := Must(owner.AutomaticResign(fx.ctx)), Must(acquirer.AutomaticResign(fx.ctx)); normalizeTime != federate.DivestAttributes || other != federate.CancelThenDeleteThenDivest {
			fx.Errorf("the directives are %v and %v", normalizeTime, other)
		}
		owner.Close()
		fx.expectLog(acquirer.peer, "offered")
		OK(errors.Join(acquirer.Acquire(fx.ctx, acquirer.ada, nil), acquirer.Delete(fx.ctx, acquirer.ada, nil)))
	})
}

func TestRepeatedlyTransferredAttributeHasOneOwner(t *testing.T) {
	transferCount := 100
	if SystemTestsEnabled() {
		transferCount = 5000
	}
	runOnEachTransport(t, func(fx *fixture) {
		first, second := fx.joinOwnershipPair()
		var owners atomic.Int32
		owners.Store(1)
		OK(second.Acquire(fx.ctx, second.ada, nil, second.position))
		waitForResult := runInBackground(func() error { return fx.exchangeOwnership(first, &owners, transferCount, 0) })
		OK(errors.Join(fx.exchangeOwnership(second, &owners, transferCount, 1), waitForResult()))
		fx.expectOwner(second, first)
	})
}

// exchangeOwnership makes p release Place on each request and immediately request it again, until p has acquired
// and released the attribute transferCount times.
func (fx *fixture) exchangeOwnership(p *ownershipPeer, owners *atomic.Int32, transferCount, requests int) error {
	acquisitionCount, releases := 0, 0
	p.OnTransfers(federate.Transfers{
		OnAcquired: func(*federate.Object, []federate.Attribute, []byte) {
			acquisitionCount++
			if owners.Add(1) != 1 || acquisitionCount != requests {
				fx.Errorf("%d owners, and %d notices for %d requests", owners.Load(), acquisitionCount, requests)
			}
		},
		OnReleaseRequest: func(o *federate.Object, attributes []federate.Attribute, _ []byte) {
			owners.Add(-1)
			releases += len(Must(p.DivestIfWanted(fx.ctx, o, nil, attributes...)))
			if requests < transferCount {
				requests++
				OK(p.Acquire(fx.ctx, o, nil, attributes...))
			}
		},
	})
	for acquisitionCount < transferCount || releases < transferCount {
		if err := p.Receive(fx.ctx); err != nil {
			return err
		}
	}
	return nil
}
