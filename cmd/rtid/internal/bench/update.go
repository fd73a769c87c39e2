package bench

import (
	"context"
	"fmt"

	"github.com/rtid/rtid/federate"
)

const objectCount = 1000

// runUpdate updates the leader's objects round-robin, with each payload split over four attributes.
func (p *worker) runUpdate(ctx context.Context) (Result, error) {
	return p.measureThroughput(ctx, func() error {
		next := p.objects[p.sentCount%objectCount]
		return p.Update(ctx, next, p.splitPayload(p.buildNextPayload().Bytes)...)
	})
}

func (p *worker) splitPayload(payload []byte) []federate.Value {
	for i := range p.attributeValues {
		p.attributeValues[i].Bytes = payload[i*len(payload)/4 : (i+1)*len(payload)/4]
	}
	return p.attributeValues[:]
}

func (p *worker) declareObjects(ctx context.Context) error {
	class, err := p.PublishObjects(ctx, "Entity")
	for i := 0; i < len(p.attributeValues) && err == nil; i++ {
		p.attributeValues[i].Parameter, err = class.Attribute(fmt.Sprint("Part", i+1))
	}
	switch {
	case err != nil:
	case p.isLeader():
		p.objects, err = p.RegisterMany(ctx, class, objectCount)
	default:
		_, err = p.SubscribeObjects(ctx, "Entity", federate.Observer{OnDiscover: func(o *federate.Object) { p.objects = append(p.objects, o) }, OnReflect: p.onReflect})
	}
	return err
}

func (p *worker) onReflect(c *federate.Change) {
	if c.Object() != p.objects[p.receivedCount%objectCount] {
		p.mismatchCount++
	}
	p.buffer = p.buffer[:0]
	for _, value := range c.Values() {
		p.buffer = append(p.buffer, value...)
	}
	p.checkPayload(c.Sender(), p.buffer)
}
