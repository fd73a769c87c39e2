package federate

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/basemsg"
)

// BaseMsg is a message of socket traffic, on the built-in class of that name or a subclass.
type BaseMsg = basemsg.Msg

// MsgType is the kind of a [BaseMsg].
type MsgType = basemsg.MsgType

// The message types. UDP uses only MsgData, and MsgRefuse for an unbound port.
const (
	MsgData    = basemsg.Data
	MsgConnect = basemsg.Connect
	MsgAccept  = basemsg.Accept
	MsgRefuse  = basemsg.Refuse
	MsgClose   = basemsg.Close
	MsgReset   = basemsg.Reset
	MsgWindow  = basemsg.Window
)

// CommType is the kind of communication that a [BaseMsg] belongs to.
type CommType = basemsg.CommType

// The kinds of communication.
const (
	UDP       = basemsg.UDP
	Multicast = basemsg.Multicast
	Broadcast = basemsg.Broadcast
	TCP       = basemsg.TCP
)

// Outer is the class of traffic between groups of equipment.
const Outer = basemsg.Outer

// SendMsg sends m on a BaseMsg class, and first publishes the class if necessary.
func (f *Federate) SendMsg(ctx context.Context, class string, m *BaseMsg) error {
	_, err := f.SendRetractableMsg(ctx, class, m)
	return err
}

// SendRetractableMsg is like SendMsg, but also returns the handle for [Federate.Retract].
func (f *Federate) SendRetractableMsg(ctx context.Context, class string, m *BaseMsg) (_ Retraction, err error) {
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	c := f.classesByName[class]
	if c == nil || !c.isPublished {
		c, err = f.publish(ctx, class)
	}
	if err == nil {
		err = c.initCodec()
	}
	if err == nil {
		err = f.prepareSend(ctx)
	}
	if err != nil {
		return Retraction{}, err
	}
	values, timestamp := c.codec.Encode(m, &f.clock)
	return f.send(ctx, c, &wire.Message{Timed: true, Time: timestamp}, values)
}

// SubscribeMsg adds a handler for a BaseMsg class and its subclasses.
// The message and its content are valid only until the handler returns.
func (f *Federate) SubscribeMsg(ctx context.Context, class string, handler func(*BaseMsg)) error {
	f.conn.mu.Lock()
	c, err := f.lookUpClass(ctx, class)
	if err == nil {
		err = c.initCodec()
	}
	f.conn.mu.Unlock()
	if err != nil {
		return err
	}
	var m BaseMsg
	return f.subscribe(ctx, c, func(in *Interaction) error {
		if err := c.codec.Decode(in.wire.Values, &m); err != nil {
			return fmt.Errorf("federate %d sent a %w", in.Sender(), err)
		}
		handler(&m)
		return nil
	})
}

func (c *Class) initCodec() (err error) {
	if c.codec == nil {
		c.codec, err = wire.NewBaseMsgCodec(c.description)
	}
	return err
}

// Endpoint is a federate's UDP socket on the equipment's simulated network.
type Endpoint struct {
	federate *Federate
	address  netip.AddrPort
}

// ListenUDP binds the federate to an address outside every equipment group. The handler, which may be nil,
// receives the datagrams that are sent to the address.
func (f *Federate) ListenUDP(ctx context.Context, address netip.AddrPort, handler func(*BaseMsg)) (*Endpoint, error) {
	endpoint := &Endpoint{f, address}
	if handler == nil {
		return endpoint, nil
	}
	return endpoint, f.SubscribeMsg(ctx, Outer, func(m *BaseMsg) {
		if m.RecvSockAddr == address && m.CommType != TCP && m.MsgType == MsgData {
			handler(m)
		}
	})
}

// SendTo sends a datagram, which arrives after the federate's lookahead.
func (e *Endpoint) SendTo(ctx context.Context, to netip.AddrPort, content []byte) error {
	m := BaseMsg{SendSockAddr: e.address, RecvSockAddr: to, MsgContent: content}
	if to.Addr().IsMulticast() {
		m.CommType = Multicast
	}
	return e.federate.SendMsg(ctx, Outer, &m)
}
