package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/recordfile"
)

// printResult writes result as JSON under --json, and text otherwise.
func printResult(cmd *cobra.Command, result any, text string) error {
	if isJSONRequested(cmd) {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

// isJSONRequested reports whether standard output is reserved for one JSON object.
func isJSONRequested(cmd *cobra.Command) bool {
	return cmd.Flag("json").Value.String() == "true"
}

// isStderrTerminal reports whether standard error is a terminal.
func isStderrTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

func printMessage(cmd *cobra.Command, message proto.Message, text string) error {
	encoded, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return err
	}
	return printResult(cmd, json.RawMessage(recordfile.EscapeUnprintable(string(encoded))), text)
}

func printNotice(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "rtid: "+format+"\n", args...)
}

func newErrorPrinter(cmd *cobra.Command) func(error) {
	return func(err error) { printNotice(cmd, "%v", err) }
}
