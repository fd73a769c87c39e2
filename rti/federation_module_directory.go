package rti

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/rtid/rtid/internal/protocol/wire"
	pb "github.com/rtid/rtid/proto/rtid/v1"
	"github.com/rtid/rtid/rti/fom"
)

// urlPath matches a URL up to its query or fragment. A scheme of one letter is a Windows drive.
var urlPath = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:([^?#]*)`)

// getBaseName returns the last element of a URL or of a path of any operating system.
func getBaseName(designator string) string {
	if match := urlPath.FindStringSubmatch(designator); match != nil {
		designator = match[1]
		if decoded, err := url.PathUnescape(designator); err == nil {
			designator = decoded
		}
	}
	return designator[strings.LastIndexAny(designator, `/\`)+1:]
}

// readNamedModule reads the file of directory that has the base name of a client's designator. directory may be nil.
func readNamedModule(directory *os.Root, designator string) (*pb.Module_File, error) {
	if directory == nil {
		return nil, errors.New("the daemon has no module directory: send the module's content, or use rtid serve --modules")
	}
	name := getBaseName(designator)
	// Opening a FIFO would block.
	if info, err := directory.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the daemon's module directory has no regular file %.256q", name)
	}
	file, err := directory.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, fom.MaxModuleBytes+1)) // the parser reports the limit
	return &pb.Module_File{Name: name, Content: content}, err
}

// attachNamedModules encodes a join call for another node, with the content of the named modules that are
// in directory. It returns nil if there is none. The other node looks for the rest in its own directory.
func attachNamedModules(directory *os.Root, call *pb.Call) ([]byte, error) {
	attachedBytes := 0
	for _, module := range wire.FindModules(call) {
		if module.File != nil || module.Url == "" || attachedBytes > wire.MaxItemBytes {
			continue
		}
		if file, err := readNamedModule(directory, module.Url); err == nil {
			module.File, attachedBytes = file, attachedBytes+len(file.Name)+len(file.Content)
		}
	}
	if attachedBytes == 0 {
		return nil, nil
	}
	return wire.AppendCall(nil, call)
}
