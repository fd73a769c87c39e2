package shmadapter

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/rtid/rtid/internal/transport/shm"
)

func toSnakeCase(name string) string {
	return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

// constants lists the Go side's values in the order in which layout.h declares its own.
var constants = []any{
	layoutVersion, linkBytes, bufferBytes, socketLimit, datagramLimit, messageOverhead, shm.Readable, shm.Readable | shm.Writable,
	opSend, opConsumed, opClose, opWatch, opWait, opFlush, opSocket, opBind, opListen, opAccept, opConnect, opDisconnect,
	opShutdown, opLocalName, opPeerName, opTakeError, opSetOption, opJoin, opLeave, reading, writing,
	isStream, isListening, isConnecting, isConnected, isReadShut, isWriteShut, hasError, hasPendingConnection, hasEOF,
	optReuseAddress, optReusePort, optBroadcast, optReceiveBuffer, optReceiveTimeout, optSendTimeout, optLinger,
	optMulticastLoop, optMulticastAll, optMulticastTTL, optSendBuffer, optMulticastInterface, optPriority, optTOS, optTTL,
	optNoDelay, optQuickAck, optKeepAlive, optKeepIdle, optKeepInterval, optKeepCount, optUserTimeout, optionCount,
	phaseAbsent, phaseStarting, phaseInStep, phaseAfterStep,
}

func TestGoAndCLayoutsMatch(t *testing.T) {
	expectedValues := map[string]any{
		"sizeof(struct link)": shm.SegmentSize(linkBytes), "offsetof(struct cursors, head)": shm.HeadOffset,
		"offsetof(struct link, requests)": shm.ToServerOffset, "offsetof(struct link, replies)": shm.ToClientOffset,
		"offsetof(struct link, adapter_doorbell)": shm.ServerDoorbellOffset, "offsetof(struct link, program_doorbell)": shm.ClientDoorbellOffset,
		"offsetof(struct link, request_bytes)": shm.DataOffset, "sizeof(struct cursors)": unsafe.Sizeof(shm.ProducerCursors{}),
	}
	for _, record := range []reflect.Type{
		reflect.TypeFor[endpoint](), reflect.TypeFor[datagram](),
		reflect.TypeFor[request](), reflect.TypeFor[reply](), reflect.TypeFor[slot](), reflect.TypeFor[table](),
	} {
		expectedValues["sizeof(struct "+record.Name()+")"] = record.Size()
		for field := range record.Fields() {
			if field.Name != "_" {
				expectedValues[fmt.Sprintf("offsetof(struct %s, %s)", record.Name(), toSnakeCase(field.Name))] = field.Offset
				expectedValues[fmt.Sprintf("sizeof(((struct %s *)0)->%s)", record.Name(), toSnakeCase(field.Name))] = field.Type.Size()
			}
		}
	}
	header, _ := sources.ReadFile("c/layout.h")
	names := regexp.MustCompile(`\b([A-Z][A-Z_]+)(?:,| =| })`).FindAllSubmatch(header, -1)
	if len(names) != len(constants) {
		t.Fatalf("layout.h has %d constants, and this test %d", len(names), len(constants))
	}
	for i, name := range names {
		expectedValues[string(name[1])] = constants[i]
	}
	source, path := "#include <stddef.h>\n"+string(header), filepath.Join(t.TempDir(), "layout.c")
	for expression, value := range expectedValues {
		source += fmt.Sprintf("_Static_assert(%s == %d, \"Go has %[2]d for %[1]s\");\n", expression, value)
	}
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := compile(t.Context(), "", []string{"-fsyntax-only", path}, nil); err != nil {
		t.Error(err)
	}
}
