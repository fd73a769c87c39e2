// Package declarations declares the names that the docs' Go fragments use.
package declarations

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/encoding"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/federate/typed"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
	"github.com/rtid/rtid/test/fleet"
	"github.com/rtid/rtid/timesync/partition"
	"github.com/rtid/rtid/timesync/pdes"
)

var _ = []any{errors.Is, fmt.Sprint, slog.Default, time.Second, encoding.ErrMalformed, optimistic.WithKernel,
	typed.Some[int], fleet.Ferry{}, exception.NotConnected, rti.New, partition.Map}

var (
	ctx context.Context
	err error

	f, g        *federate.Federate
	id, bytes   []byte
	tugs        *federate.ObjectClass
	ada         *federate.Object
	place, load federate.Attribute
	area, view  *federate.Region
	hail        *federate.Class
	text        federate.Parameter
	onHail      func(*federate.Interaction)
	steer       func(*federate.Object)
	show        func([]byte)

	name        string
	saveTime    federate.Time
	state, read []byte
	store       func(label, name string, state []byte) error
	fetch       func(label, name string) ([]byte, error)

	model   *pdes.Model[Message]
	options pdes.Options
)

type Message struct{}

type track struct{}

func (*track) move([]byte) {}
