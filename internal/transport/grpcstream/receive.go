package grpcstream

import (
	"cmp"
	"encoding/binary"
	"io"
	"net/url"
	"strconv"

	"golang.org/x/net/http2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/rtid/rtid/internal/protocol/wire"
)

// receiver is the state of Header, RecvMsg and Trailer, which must not be called concurrently.
type receiver struct {
	reader          *http2.Framer
	received        wire.Queue // stream data that RecvMsg has not returned
	consumedBytes   uint32     // since the last window update
	header, trailer metadata.MD
	err             error // io.EOF, or the status that ended the stream
}

// AwaitSettings waits for the frame with which an HTTP/2 server begins.
func (c *Client) AwaitSettings() error {
	c.readFrame()
	return c.err
}

// Header waits for the server's header. It returns nil if the stream ends without one.
func (c *Client) Header() (metadata.MD, error) {
	for c.header == nil && c.err == nil {
		c.readFrame()
	}
	return c.header, nil
}

// Trailer is valid once RecvMsg has returned an error.
func (c *Client) Trailer() metadata.MD { return c.trailer }

// RecvMsg reads the next message into a *[wire.Batch]. It returns io.EOF after the last one of a call that succeeded.
func (c *Client) RecvMsg(batch any) error {
	if !c.readAtLeast(messageHeaderBytes) {
		return c.err
	}
	length := binary.BigEndian.Uint32(c.received.Pending()[1:])
	if length > wire.MaxBatchBytes {
		return status.Errorf(codes.ResourceExhausted, "a message of %d bytes exceeds the limit of %d", length, wire.MaxBatchBytes)
	}
	size := messageHeaderBytes + int(length)
	if !c.readAtLeast(size) {
		return c.err
	}
	result := batch.(*wire.Batch)
	*result = append(wire.ResetBuffer(*result), c.received.Pending()[messageHeaderBytes:size]...)
	c.received.Drop(size)
	c.received.Compact()
	return nil
}

func (c *Client) readAtLeast(byteCount int) bool {
	for c.received.Len() < byteCount && c.err == nil {
		c.readFrame()
	}
	return c.received.Len() >= byteCount
}

func (c *Client) readFrame() {
	frame, err := c.reader.ReadFrame()
	switch frame := frame.(type) {
	case nil:
	case *http2.DataFrame:
		c.handleData(frame)
	case *http2.MetaHeadersFrame:
		c.handleHeaders(frame)
	case *http2.SettingsFrame:
		c.handleSettings(frame)
	case *http2.WindowUpdateFrame:
		c.handleWindowUpdate(frame)
	case *http2.PingFrame:
		c.writeFrames(func() { _ = c.writer.WritePing(true, frame.Data) })
	case *http2.RSTStreamFrame:
		c.err = status.Errorf(codes.Unavailable, "the server reset the stream with %v", frame.ErrCode)
	}
	if err != nil {
		c.err = status.Error(codes.Unavailable, cmp.Or(c.ctx.Err(), err).Error())
	}
}

func (c *Client) handleData(frame *http2.DataFrame) {
	c.received.Bytes = append(c.received.Bytes, frame.Data()...)
	c.consumedBytes += frame.Length
	if c.consumedBytes >= wire.WindowBytes/4 {
		c.writeFrames(func() {
			_ = c.writer.WriteWindowUpdate(0, c.consumedBytes)
			_ = c.writer.WriteWindowUpdate(streamID, c.consumedBytes)
		})
		c.consumedBytes = 0
	}
}

func (c *Client) handleHeaders(frame *http2.MetaHeadersFrame) {
	fields := metadata.MD{}
	for _, field := range frame.RegularFields() {
		fields.Append(field.Name, field.Value)
	}
	switch httpStatus := frame.PseudoValue("status"); {
	case httpStatus != "" && httpStatus != "200":
		c.err = status.Errorf(codes.Unavailable, "the server responded with HTTP status %s", httpStatus)
	case frame.StreamEnded():
		c.trailer, c.err = fields, parseStatus(fields)
	default:
		c.header = fields
	}
}

func parseStatus(trailer metadata.MD) error {
	getValue := func(name string) string { return cmp.Or(trailer[name]...) }
	code, err := strconv.ParseUint(getValue("grpc-status"), 10, 32)
	if err != nil {
		return status.Errorf(codes.Internal, "the response has the invalid grpc-status %q", getValue("grpc-status"))
	}
	message, _ := url.PathUnescape(getValue("grpc-message")) // the code stands without a malformed message
	return cmp.Or(status.Error(codes.Code(code), message), io.EOF)
}

func (c *Client) handleSettings(frame *http2.SettingsFrame) {
	if frame.IsAck() {
		return
	}
	c.writeFrames(func() {
		if size, isSet := frame.Value(http2.SettingInitialWindowSize); isSet {
			c.growWindows(0, int(size)-c.initialStreamWindow)
			c.initialStreamWindow = int(size)
		}
		_ = c.writer.WriteSettingsAck()
	})
}

func (c *Client) handleWindowUpdate(frame *http2.WindowUpdateFrame) {
	c.writeFrames(func() {
		if frame.StreamID == 0 {
			c.growWindows(int(frame.Increment), 0)
		} else {
			c.growWindows(0, int(frame.Increment))
		}
	})
}
