package rti

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

var errDecompressionLimit = fmt.Errorf("compressed modules inflate past the limits of %d MiB each and %d MiB in a call", fom.MaxModuleBytes>>20, wire.MaxItemBytes>>20)

// decompressModules replaces a call's compressed modules with files. A corrupt module
// is left for parseModules to reject. After an error, the client must be disconnected.
func decompressModules(call *pb.Call) error {
	remainingBytes := uint64(wire.MaxItemBytes)
	for _, module := range wire.FindModules(call) {
		if entry := getSoleEntry(module.Compressed); entry != nil {
			if entry.UncompressedSize64 > min(remainingBytes, fom.MaxModuleBytes) {
				return errDecompressionLimit
			}
			remainingBytes -= entry.UncompressedSize64
			module.File = extractEntry(entry)
		}
	}
	return nil
}

// getSoleEntry returns nil unless archive is a ZIP archive with a single entry. The entry's name is only a label.
func getSoleEntry(archive []byte) *zip.File {
	reader, _ := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if reader == nil || len(reader.File) != 1 {
		return nil
	}
	return reader.File[0]
}

// extractEntry returns nil for a corrupt entry, such as one that exceeds its declared size.
func extractEntry(entry *zip.File) *pb.Module_File {
	stream, err := entry.Open()
	if err != nil {
		return nil
	}
	defer stream.Close()
	content, err := io.ReadAll(stream)
	if err != nil {
		return nil
	}
	return &pb.Module_File{Name: entry.Name, Content: content}
}
