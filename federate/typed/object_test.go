package typed_test

import (
	"errors"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	"github.com/rtid/rtid/federate/typed"
	"github.com/rtid/rtid/test/fleet"
	. "github.com/rtid/rtid/test/testutil"
)

var (
	name     = typed.Some("Måke")
	position = typed.Some(fleet.Position{3, 4})
	load     = typed.Some(fleet.Manifest{{Kind: fleet.Kind_Cars, Label: "blue"}})
)

func TestSuperclassSubscriberReceivesEachUpdate(t *testing.T) {
	p := newPair(t)
	observer := federate.Observer{
		OnDiscover: func(o *federate.Object) { p.appendLog("found", o.Name()) },
		OnRemove:   func(c *federate.Change) { p.appendLog("lost", c.Object().Name()) },
	}
	Must(typed.SubscribeObjects(p.ctx, p.receiver, observer, func(v *fleet.Vessel, c *federate.Change, err error) {
		_, timed := c.Time()
		p.appendLog(*v, timed, err)
	}))
	ferries := Must(typed.PublishObjects[fleet.Ferry](p.ctx, p.sender))
	o := Must(p.sender.RegisterNamed(p.ctx, ferries.Class(), "F1"))
	OK(ferries.Update(p.ctx, o, &fleet.Ferry{Name: name, Load: load}))
	Must(ferries.UpdateAt(p.ctx, o, p.sender.Now(), &fleet.Ferry{Position: position}))
	OK(p.sender.Delete(p.ctx, o, nil))
	p.expectNext("found F1")
	p.expectNext(fleet.Vessel{Name: name}, false, nil)
	p.expectNext(fleet.Vessel{Position: position}, true, nil)
	p.expectNext("lost F1")
}

func TestMirrorObjectsKeepsLatestValues(t *testing.T) {
	p := newPair(t)
	observer := federate.Observer{Attributes: []string{"Name", "Load"}}
	Must(typed.MirrorObjects(p.ctx, p.receiver, observer, func(state *fleet.Ferry, c *federate.Change, err error) {
		p.appendLog(*state, c.Object().Data == state, errors.Is(err, encoding.ErrMalformed))
	}))
	ferries := Must(typed.PublishObjects[fleet.Ferry](p.ctx, p.sender))
	objects := Must(p.sender.RegisterMany(p.ctx, ferries.Class(), 2))
	OK(ferries.Update(p.ctx, objects[0], &fleet.Ferry{Name: name, Position: position}))
	p.expectNext(fleet.Ferry{Name: name}, true, false)
	OK(ferries.Update(p.ctx, objects[1], &fleet.Ferry{Load: load}))
	p.expectNext(fleet.Ferry{Load: load}, true, false)
	OK(ferries.Update(p.ctx, objects[0], &fleet.Ferry{Load: load}))
	p.expectNext(fleet.Ferry{Name: name, Load: load}, true, false)
	OK(p.sender.Update(p.ctx, objects[0], Must(ferries.Class().Attribute("Name")).With([]byte{0xFF})))
	p.expectNext(fleet.Ferry{Load: load}, true, true)
}
