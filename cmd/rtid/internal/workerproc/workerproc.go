// Package workerproc runs tasks in worker processes. The task is sent as JSON on standard input, and replies return as JSON on standard output.
package workerproc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
)

// CommandFactory returns a command that calls [Serve], and is killed when ctx ends.
type CommandFactory func(ctx context.Context) *exec.Cmd

// RunTask runs task in a new worker process, and calls onReply for each reply. name identifies the process in errors.
func RunTask[R any](ctx context.Context, newCommand CommandFactory, name string, task any, onReply func(R)) error {
	var stderr bytes.Buffer
	cmd := newCommand(ctx)
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	err := exchangeMessages(stdin, stdout, task, onReply)
	if err != nil {
		_ = stdin.Close()
	}
	if err = errors.Join(cmd.Wait(), err); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

func exchangeMessages[R any](stdin io.Writer, stdout io.Reader, task any, onReply func(R)) error {
	if err := json.NewEncoder(stdin).Encode(task); err != nil {
		return err
	}
	for replies := json.NewDecoder(stdout); replies.More(); {
		var reply R
		if err := replies.Decode(&reply); err != nil {
			return err
		}
		onReply(reply)
	}
	return nil
}

// Handler runs a task. Its result is the last reply, and sendReply sends earlier ones.
type Handler[P, R any] func(ctx context.Context, task P, sendReply func(R)) (R, error)

// Serve is the worker's side of [RunTask]. Serve cancels the task when in ends, so a worker does not outlive its parent.
func Serve[P, R any](ctx context.Context, in io.Reader, out io.Writer, handler Handler[P, R]) error {
	var task P
	if err := json.NewDecoder(in).Decode(&task); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, in)
		stop(errors.New("the process that started this one has gone"))
	}()
	replies := json.NewEncoder(out)
	result, err := handler(ctx, task, func(reply R) { _ = replies.Encode(reply) }) // the last reply reports a failure
	if err != nil {
		return err
	}
	return replies.Encode(result)
}
