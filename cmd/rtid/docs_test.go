package main

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rtid/rtid/test/doctest"
)

var (
	// invocationPattern ends where the shell's next command or a comment starts.
	invocationPattern = regexp.MustCompile(`(?m)(?:^|[|;&(] *|/)rtid ([a-z][^|;&)#\n]*)`)
	flagPattern       = regexp.MustCompile(`(?:^|[ \[])(--[a-z][a-z-]*|-[a-z]\b)`)
)

// extractCommandLines returns a page's code spans and commands, except text that only resembles a command.
func extractCommandLines(p doctest.Page) (lines []string) {
	for _, code := range p.Spans() {
		if !strings.HasPrefix(code, "rtid mapping ") { // the first line of a file
			lines = append(lines, code)
		}
	}
	for _, b := range p.Blocks {
		for _, c := range b.Commands() {
			lines = append(lines, c.Text)
		}
	}
	return lines
}

// collectFlags returns the flags, with their dashes, that cmd or its subcommands accept.
func collectFlags(cmd *cobra.Command) map[string]bool {
	flags := map[string]bool{"--help": true}
	add := func(f *pflag.Flag) { flags["--"+f.Name], flags["-"+f.Shorthand] = !f.Hidden, false }
	cmd.InheritedFlags().VisitAll(add)
	cmd.LocalFlags().VisitAll(add)
	for _, subcommand := range cmd.Commands() {
		if !subcommand.Hidden {
			maps.Copy(flags, collectFlags(subcommand))
		}
	}
	return flags
}

func TestManualMatchesCommandsAndFlags(t *testing.T) {
	root := newRootCommand()
	undocumented := collectFlags(root)
	root.InitDefaultCompletionCmd()
	checkFlags := func(page, line string, cmd *cobra.Command) {
		flags := collectFlags(cmd)
		for _, m := range flagPattern.FindAllStringSubmatch(line, -1) {
			if _, has := flags[m[1]]; !has {
				t.Errorf("%s: %s has no flag %s, as in %q", page, cmd.CommandPath(), m[1], line)
			}
			delete(undocumented, m[1])
		}
	}
	documented := map[*cobra.Command]bool{}
	for _, p := range doctest.Read(t, "../..") {
		for _, line := range extractCommandLines(p) {
			if strings.HasPrefix(line, "--") {
				checkFlags(p.Name, line, root)
			}
			for _, m := range invocationPattern.FindAllStringSubmatch(line, -1) {
				cmd, rest, err := root.Find(strings.Fields(m[1]))
				if err != nil || !cmd.Runnable() && len(rest) > 0 {
					t.Errorf("%s: there is no command rtid %s", p.Name, m[1])
				}
				for c := cmd; c != nil; c = c.Parent() {
					documented[c] = true
				}
				checkFlags(p.Name, m[1], cmd)
			}
		}
	}
	for flag, shown := range undocumented {
		if shown && flag != "--help" {
			t.Errorf("the manual lacks %s", flag)
		}
	}
	for _, cmd := range root.Commands() {
		if !documented[cmd] && !cmd.Hidden {
			t.Errorf("the manual lacks %s", cmd.CommandPath())
		}
	}
}
