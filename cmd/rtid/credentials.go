package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/internal/transport/tlsconfig"
	"github.com/rtid/rtid/rti"
)

func newCredentialsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "credentials DIR",
		Short: "Make the certificates and keys with which nodes and federates on other hosts connect",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := tlsconfig.Create(args[0]); err != nil {
				return err
			}
			return printResult(cmd, map[string]string{"dir": args[0]}, fmt.Sprintf("made %s: give each daemon %s, %s and %s, and federates on other hosts %[2]s and %[5]s",
				args[0], tlsconfig.AuthorityFile, tlsconfig.NodeFile, tlsconfig.GossipFile, tlsconfig.ClientFile))
		},
	}
}

// readPassword returns the file's only non-blank line, including its spaces. Errors never quote the content.
func readPassword(path string) (rti.Password, error) {
	text, err := textio.ReadText(path, tlsconfig.MaxFileBytes)
	if err != nil {
		return rti.Password{}, err
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) != 1 || strings.ContainsAny(lines[0], "\x00\ufffd") { // U+FFFD also matches invalid UTF-8
		return rti.Password{}, fmt.Errorf("%s must hold one line of UTF-8", path)
	}
	return rti.NewPassword(lines[0]), nil
}
