package execution

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	"github.com/rtid/rtid/rti/fom"
)

// A save is the magic, the version in 4 bytes, the body's length in 4, the body, and the SHA-256 of all that.
const (
	saveMagic   = "rtidsave"
	saveVersion = 2
	headerBytes = len(saveMagic) + 8
)

// Snapshot is the whole state of an execution. It never changes, so it may be used without the execution's lock.
type Snapshot struct {
	state   *sv.Federation
	modules []*fom.Module // set only by DecodeSnapshot
	// These two lists of the state stay encoded, item by item: as a tree they would take five times the memory.
	objects, messages [][]byte
	err               error // the first error from encoding objects and messages
}

// The numbers of those lists in [sv.Federation].
const objectsField, messagesField protowire.Number = 8, 11

func (s *Snapshot) encodeItem(m proto.Message) []byte {
	item, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	s.err = cmp.Or(s.err, err)
	return item
}

// decodeItem panics with a loadError if item is malformed.
func decodeItem(item []byte, into proto.Message) {
	requireValid(proto.Unmarshal(item, into) == nil, "the encoding of an object or message")
}

func sizeOfItems(field protowire.Number, items [][]byte) (size int) {
	for _, item := range items {
		size += protowire.SizeTag(field) + protowire.SizeBytes(len(item))
	}
	return size
}

func appendItems(b []byte, field protowire.Number, items [][]byte) []byte {
	for _, item := range items {
		b = protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), item)
	}
	return b
}

// extractItems moves the encoded objects and messages of body into s, and returns the remaining bytes, including any malformed ones.
func (s *Snapshot) extractItems(body []byte) (rest []byte) {
	lists := map[protowire.Number]*[][]byte{objectsField: &s.objects, messagesField: &s.messages}
	for field, kind, n := protowire.ConsumeField(body); n > 0; field, kind, n = protowire.ConsumeField(body) {
		if list := lists[field]; list != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(body)
			item, _ := protowire.ConsumeBytes(body[tag:])
			*list = append(*list, item)
		} else {
			rest = append(rest, body[:n]...)
		}
		body = body[n:]
	}
	return append(rest, body...)
}

// Encode returns the content of a save.
func (s *Snapshot) Encode() ([]byte, error) {
	size := proto.Size(s.state) + sizeOfItems(objectsField, s.objects) + sizeOfItems(messagesField, s.messages)
	if headerBytes+size+sha256.Size > MaxSaveBytes {
		return nil, fmt.Errorf("a save of %d MiB is over the limit of %d", size>>20, MaxSaveBytes>>20)
	}
	b := append(make([]byte, 0, headerBytes+size+sha256.Size), saveMagic...)
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, saveVersion), uint32(size))
	b, err := proto.MarshalOptions{Deterministic: true, UseCachedSize: true}.MarshalAppend(b, s.state)
	b = appendItems(appendItems(b, objectsField, s.objects), messagesField, s.messages)
	sum := sha256.Sum256(b)
	return append(b, sum[:]...), cmp.Or(s.err, err)
}

// DecodeSnapshot is the inverse of [Snapshot.Encode], for this format version and all earlier ones. The result references content.
func DecodeSnapshot(content []byte) (*Snapshot, error) {
	body, err := verifySaveFile(content)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{state: new(sv.Federation)}
	if err := proto.Unmarshal(s.extractItems(body), s.state); err != nil {
		return nil, fmt.Errorf("the save is damaged: %w", err)
	}
	s.modules = parseModules(s.state.Model.GetModules())
	return s, nil
}

func verifySaveFile(content []byte) (body []byte, err error) {
	if !bytes.HasPrefix([]byte(saveMagic), content[:min(len(content), len(saveMagic))]) {
		return nil, errors.New("the file is not a save")
	}
	if len(content) < headerBytes+sha256.Size {
		return nil, errors.New("the save is cut short")
	}
	version, size := binary.BigEndian.Uint32(content[len(saveMagic):]), binary.BigEndian.Uint32(content[len(saveMagic)+4:])
	end := len(content) - sha256.Size
	switch {
	case version > saveVersion:
		return nil, fmt.Errorf("the save has format version %d, and this release reads up to %d: use a newer rtid", version, saveVersion)
	case uint64(size) > uint64(end-headerBytes):
		return nil, errors.New("the save is cut short")
	case sha256.Sum256(content[:end]) != [sha256.Size]byte(content[end:]):
		return nil, errors.New("the save is damaged: its checksum is wrong")
	}
	return content[headerBytes:end], nil
}
