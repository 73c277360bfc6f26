package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"toolctl/internal/activity"
	"toolctl/internal/proc"
	"toolctl/internal/wire"
)

// Pipe starts a language server and copies its streams as they are, until either side or the context ends.
// It needs no driver. Only the log is redacted. An order to stop ends it, since only the editor knows
// what a new server would have to be told.
func Pipe(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case order := <-options.Recorder.Orders():
				if !order.Start {
					stop()
				}
			}
		}
	}()
	err, detail := pipe(ctx, options), ""
	if err != nil {
		detail = err.Error()
	}
	options.Recorder.State(options.Target.Name, activity.Gone, detail)
	return err
}

func pipe(ctx context.Context, options Options) error {
	const longestLogLine = 64 << 10
	target := options.Target
	process, err := proc.Start(proc.Spec{Command: target.Command, Args: target.Args, Env: target.Env, Dir: target.Dir})
	if err != nil {
		return err
	}
	defer process.Close()
	options.Recorder.State(target.Name, activity.Running, "")
	defer context.AfterFunc(ctx, process.Close)()
	inputEnded := make(chan struct{})
	go func() {
		if _, err := io.Copy(process.Stdin, options.In); err == nil {
			close(inputEnded)
		}
		process.Close()
	}()
	var logging sync.WaitGroup
	logging.Go(func() {
		lines := wire.NewLineReader(process.Stderr, longestLogLine)
		for line, err := lines.Next(); err == nil || errors.Is(err, wire.ErrTooLong); line, err = lines.Next() {
			options.Recorder.Log(target.Name, line)
			fmt.Fprintf(options.Log, "%s\n", options.Redact(string(line)))
		}
	})
	_, _ = io.Copy(options.Out, process.Stdout) // it ends with the server, or with the editor
	process.Close()
	logging.Wait()
	select {
	case <-inputEnded:
	case <-ctx.Done():
	default:
		if code := process.Wait(); code != 0 {
			return fmt.Errorf("exited with code %d", code)
		}
	}
	return nil
}
