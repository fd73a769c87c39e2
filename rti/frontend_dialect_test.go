package rti_test

import (
	"strings"
	"testing"

	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

const settings2010 = "API.version=IEEE 1516-2010"

func newFileModule(name, content string) *pb.Module {
	return &pb.Module{File: &pb.Module_File{Name: name, Content: []byte(content)}}
}

func TestModuleExceptionHasNameThatClientKnows(t *testing.T) {
	address := newFixture(t).address
	valid, malformed := newFileModule("valid.fed", noteModel+strings.Repeat(" ", 800)), strings.Repeat("?", 1000)
	for _, c := range []struct {
		last     *pb.Module
		expected exception.Name
	}{
		{newFileModule("java.xml", malformed), exception.ErrorReadingFOM},
		{&pb.Module{Url: "jar:file:/java.jar!/java.xml"}, exception.CouldNotOpenFOM},
		{newFileModule("models/cpp.xml", malformed), "ErrorReadingFDD"},
		{newFileModule("cpp.xml", malformed+malformed), "ErrorReadingFDD"},
		{&pb.Module{Url: "cpp.xml"}, "CouldNotOpenFDD"},
	} {
		request := &pb.Create{Federation: "f", Modules: &pb.Modules{Modules: []*pb.Module{valid, valid, c.last}}}
		connectClient(t, address, settings2010).expectCallException(&pb.Call{Call: &pb.Call_Create{Create: request}}, c.expected)
	}
}
