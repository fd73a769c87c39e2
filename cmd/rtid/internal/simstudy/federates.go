package simstudy

import (
	"context"
	"crypto/rand"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/cmd/rtid/internal/workerproc"
	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/federate/optimistic"
	"github.com/rtid/rtid/timesync/pdes"
)

// Task is the input of one worker process.
type Task struct {
	Config
	RTI, Federation string
	Rank            int
}

// Reply is a federate's progress or its final result.
type Reply struct {
	Done    float64
	Result  pdes.Result
	Outcome Outcome
}

func (p Task) getFederateName() string { return fmt.Sprint("kernel-", p.Rank) }

// RunTask runs one federate.
func RunTask(ctx context.Context, task Task, sendReply func(Reply)) (Reply, error) {
	if err := task.Validate(); err != nil {
		return Reply{}, err
	}
	f, err := federate.Join(ctx, task.Federation, task.getFederateName(), federate.WithRTI(task.RTI), optimistic.WithKernel())
	if err != nil {
		return Reply{}, err
	}
	defer f.Close()
	reply, err := task.run(ctx, runEnvironment{federate: f, rank: task.Rank, kernelCount: task.Federates}, func(done float64) { sendReply(Reply{Done: done}) })
	if err != nil {
		return Reply{}, err
	}
	reply.Done = 1
	return reply, f.Resign(ctx)
}

// runFederates returns the reply of rank 0, which covers all federates.
func (s Study) runFederates(ctx context.Context, config Config, progress func(float64)) (last Reply, err error) {
	federation := "sim-" + rand.Text()
	group, ctx := errgroup.WithContext(ctx)
	for rank := range config.Federates {
		task := Task{config, s.Nodes[rank%len(s.Nodes)], federation, rank}
		onReply := func(r Reply) {
			if rank == 0 {
				last = r
				progress(r.Done)
			}
		}
		group.Go(func() error { return workerproc.RunTask(ctx, s.NewCommand, task.getFederateName(), task, onReply) })
	}
	err = group.Wait()
	return last, err
}
