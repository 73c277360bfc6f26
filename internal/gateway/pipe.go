package gateway

import (
	"context"
	"io"

	"toolctl/internal/activity"
	"toolctl/internal/proc"
	"toolctl/plugins"
	"toolctl/plugins/stdio"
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
	name, log := options.Target.Name, newServerLog(options.Log, options.Redact)
	defer log.close()
	ended := make(chan *plugins.Fault, 1)
	conn, err := stdio.Connect(ctx, options.Target, func(event plugins.Event) {
		if event.Kind == plugins.Closed {
			ended <- event.Fault
			return
		}
		options.Recorder.Log(name, event.Data)
		log.add(event.Data)
	}, func(process *proc.Process) stdio.Framing { return unframed{process, options.Out} })
	if err != nil {
		return err
	}
	options.Recorder.State(name, activity.Running, "")
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() {
		if _, err := io.Copy(sender{conn}, options.In); err == nil { // Otherwise the server's exit says more.
			_ = conn.Close()
		}
	}()
	if fault := <-ended; fault != nil && (fault.Cause != plugins.CauseExited || fault.ExitCode != 0) {
		return fault
	}
	return nil
}

// unframed takes a server's streams as they come, without telling messages apart.
type unframed struct {
	process *proc.Process
	out     io.Writer
}

func (unframed) Server() string { return "a language server" }

func (u unframed) Write(piece []byte) error {
	_, err := u.process.Stdin.Write(piece)
	return err
}

func (u unframed) Read(plugins.Sink) *plugins.Fault {
	if _, err := io.Copy(u.out, u.process.Stdout); err != nil {
		return plugins.AsFault(err, plugins.CauseUndelivered)
	}
	return nil
}

type sender struct{ conn plugins.Conn }

func (s sender) Write(piece []byte) (int, error) {
	return len(piece), s.conn.Send(context.Background(), piece)
}
