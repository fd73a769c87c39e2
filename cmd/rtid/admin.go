package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/internal/protocol/stall"
	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
)

// adminTimeout bounds the wait for a daemon that listens and does not answer.
const adminTimeout = 15 * time.Second

func newAdminCommands() []*cobra.Command {
	type request = adminpb.ControlRequest
	return []*cobra.Command{
		newOverviewCommand("status", "Show nodes, federations and federates", formatStatus),
		newOverviewCommand("why", "Say what a federation waits for", formatWaitReasons),
		newControlCommand("pause", "Stop granting time", func(r *request, _ string) error {
			r.Action = &adminpb.ControlRequest_Pause{Pause: true}
			return nil
		}),
		newControlCommand("resume", "Grant time again", func(r *request, _ string) error {
			r.Action = &adminpb.ControlRequest_Resume{Resume: true}
			return nil
		}),
		newControlCommand("step", "Grant the earliest time that is asked for, and pause there", func(r *request, _ string) error {
			r.Action = &adminpb.ControlRequest_Step{Step: true}
			return nil
		}),
		newControlCommand("run-to TIME", "Run to a time, such as 1.5s, and pause there", func(r *request, to string) error {
			r.Action = &adminpb.ControlRequest_RunTo{RunTo: to}
			return nil
		}),
		newControlCommand("pace FACTOR", "Keep to a multiple of real time; 0 is full speed", setPace),
		newRemoveCommand(),
	}
}

func setPace(r *adminpb.ControlRequest, text string) error {
	pace, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("a pace is a number, such as 1 for real time, not %q", text)
	}
	r.Action = &adminpb.ControlRequest_Pace{Pace: pace}
	return nil
}

func newRemoveCommand() *cobra.Command {
	cmd := newControlCommand("remove FEDERATE", "Disconnect a federate as if it had crashed, which ends the whole rtid run that started it", func(r *adminpb.ControlRequest, name string) error {
		r.Action = &adminpb.ControlRequest_Remove{Remove: name}
		return nil
	})
	cmd.ValidArgsFunction = completeFederates
	return cmd
}

// newAdminCommand takes one argument for each word of use after the first.
func newAdminCommand(use, short, defaultFederation string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")), ValidArgsFunction: cobra.NoFileCompletions}
	cmd.Flags().String("rti", "", "the `address` of any node (default $"+federate.EnvRTI+", or else "+federate.DefaultAddress+")")
	cmd.Flags().String("credentials", "", "`folder` from rtid credentials, for a node on another host (default $"+federate.EnvCredentials+")")
	cmd.Flags().StringP("federation", "f", "", "the federation's `name` (default: "+defaultFederation+")")
	_ = cmd.RegisterFlagCompletionFunc("federation", completeFederations) // fails only for an unknown flag
	return cmd
}

func getFlagValue(cmd *cobra.Command, name string) string { return cmd.Flag(name).Value.String() }

// callAdmin makes one admin RPC to the daemon that --rti selects.
func callAdmin[Response any](cmd *cobra.Command, call func(context.Context, *federate.Admin) (*Response, error)) (*Response, error) {
	options := []federate.Option{federate.WithCredentials(getFlagValue(cmd, "credentials"))}
	if address := getFlagValue(cmd, "rti"); address != "" {
		options = append(options, federate.WithRTI(address))
	}
	admin, err := federate.NewAdmin(options...)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), adminTimeout)
	defer cancel()
	response, err := call(ctx, admin)
	if err != nil {
		return nil, errors.New(stall.EscapeUnprintable(admin.Explain(err).Error()))
	}
	return response, nil
}

func getOverview(cmd *cobra.Command, federation string) (*adminpb.Overview, error) {
	return callAdmin(cmd, func(ctx context.Context, admin *federate.Admin) (*adminpb.Overview, error) {
		return admin.GetOverview(ctx, &adminpb.OverviewRequest{Federation: federation})
	})
}

func newOverviewCommand(use, short string, format func(*adminpb.Overview) string) *cobra.Command {
	cmd := newAdminCommand(use, short, "all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		name := getFlagValue(cmd, "federation")
		overview, err := getOverview(cmd, name)
		if err != nil {
			return err
		}
		if name != "" && len(overview.Federations) == 0 {
			return errors.New(strings.Join(append([]string{describeAbsence(fmt.Sprintf("federation %q", name), overview)}, describeUnresponsiveNodes(overview)...), "; "))
		}
		return printMessage(cmd, overview, format(overview))
	}
	return cmd
}

func newControlCommand(use, short string, setAction func(r *adminpb.ControlRequest, argument string) error) *cobra.Command {
	cmd := newAdminCommand(use, short, "the only one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := &adminpb.ControlRequest{Federation: getFlagValue(cmd, "federation")}
		if err := setAction(request, strings.Join(args, "")); err != nil {
			return err
		}
		federation, err := callAdmin(cmd, func(ctx context.Context, admin *federate.Admin) (*adminpb.Federation, error) {
			return admin.Control(ctx, request)
		})
		if err != nil {
			return err
		}
		return printMessage(cmd, federation, stall.EscapeUnprintable(formatHeadline(federation)))
	}
	return cmd
}

func completeFederations(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	overview, _ := getOverview(cmd, "")
	for _, f := range overview.GetFederations() {
		names = append(names, stall.EscapeUnprintable(f.Name))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeFederates(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	overview, _ := getOverview(cmd, getFlagValue(cmd, "federation"))
	for _, f := range overview.GetFederations() {
		for _, joined := range f.Federates {
			names = append(names, stall.EscapeUnprintable(joined.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
