package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/federate"
)

func addRecordFlag(cmd *cobra.Command, files *recorder.Files) {
	cmd.Flags().StringVar(&files.Recording, "record", "", "record every delivery in this `file`")
	addCaptureFlags(cmd, files)
}

func addCaptureFlags(cmd *cobra.Command, files *recorder.Files) {
	cmd.Flags().StringVar(&files.Capture, "pcap", "", "write the socket traffic to this `file`, as pcapng")
	cmd.Flags().BoolVar(&files.Force, "force", false, "replace a recording or a capture that exists")
}

func newRecordCommand() *cobra.Command {
	var source recorder.Source
	var files recorder.Files
	var wait bool
	cmd := &cobra.Command{
		Use:   "record FEDERATION FILE",
		Short: "Record a federation on a daemon, until it ends or you press Ctrl-C",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			source.Federation, files.Recording = args[0], args[1]
			if wait {
				source.Waiting = func() { printNotice(cmd, "waiting for %q", args[0]) }
			}
			return recordFederation(cmd, source, files)
		},
	}
	cmd.Flags().StringVar(&source.RTI, "rti", getDefaultRTIAddress(), "the daemon's `address`")
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the federation to be created, and record it from the start")
	addCaptureFlags(cmd, &files)
	return cmd
}

func recordFederation(cmd *cobra.Command, source recorder.Source, files recorder.Files) error {
	if err := files.Check(); err != nil {
		return err
	}
	recording, err := recorder.Start(cmd.Context(), source, files)
	if err != nil {
		return err
	}
	printNotice(cmd, "recording %q until it ends; Ctrl-C stops sooner", source.Federation)
	select {
	case <-recording.Done():
	case <-cmd.Context().Done():
	}
	if err := recording.Stop(); err != nil {
		return err
	}
	return printResult(cmd, map[string]string{"recording": files.Recording}, "recorded in "+files.Recording)
}

func getDefaultRTIAddress() string {
	return cmp.Or(os.Getenv(federate.EnvRTI), federate.DefaultAddress)
}
