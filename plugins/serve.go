package plugins

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc"

	"toolctl/plugins/internal/wire"
)

const (
	// flushTimeout is how long messages that were sent before a Close may take to reach the server.
	flushTimeout = time.Second
	// sendQueue is how many messages may wait for a server that does not read.
	sendQueue = 16
)

// Serve makes the program a driver. It returns once toolctl has let go of it, or has died, and the
// driver's connections are closed; the program should then exit. A program that toolctl did not start
// prints an explanation and exits 1.
func Serve(driver Driver) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	ctx, stopped := context.WithCancel(ctx)
	defer stopped()
	s := &server{driver: driver, alive: ctx}
	if config := handshake(); os.Getenv(config.MagicCookieKey) == config.MagicCookieValue {
		go func() {
			// The host holds the other end of stdin and never writes, so its end is the host's end.
			_, _ = io.Copy(io.Discard, os.Stdin)
			stopped()
		}()
	}
	go func() {
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: handshake(),
			Plugins:         plugin.PluginSet{pluginName: &grpcPlugin{handle: s.handle}},
			Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, DisableTime: true}),
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxFrameSize))...)
			},
		})
		stopped()
	}()
	<-ctx.Done()
	removeSocket(os.Getenv(plugin.EnvUnixSocketDir))
	s.drain()
}

// removeSocket cleans up after a host that died before it connected.
func removeSocket(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type() == os.ModeSocket {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	_ = os.Remove(folder)
}

// server is the driver's side of the wire.
type server struct {
	driver Driver
	// alive ends when the process should exit.
	alive context.Context
	// busy is held for reading by every open connection.
	busy sync.RWMutex
}

// drain waits for the connections to close their servers.
func (s *server) drain() {
	idle := make(chan struct{})
	go func() {
		s.busy.Lock() // for good: no connection may open after this
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(closeTimeout):
	}
}

func (s *server) handle(stream grpc.ServerStream) error {
	s.busy.RLock()
	defer s.busy.RUnlock()
	frame, target, err := wire.Read[Target](stream)
	if err != nil {
		return err
	}
	if frame.Type != wire.Open || target == nil {
		return errors.New("the stream does not begin with a target")
	}

	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	out := &eventWriter{stream: stream, onClosed: cancel}
	conn, err := s.driver.Open(stream.Context(), *target, out.emit)
	if err != nil {
		out.write(wire.Frame{Type: wire.Refused}, AsFault(err, CauseDriver))
		return nil
	}
	out.write(wire.Frame{Type: wire.Opened}, nil)

	messages := make(chan []byte, sendQueue)
	defer context.AfterFunc(s.alive, cancel)()
	go func() {
		receive(ctx, stream, messages)
		time.AfterFunc(flushTimeout, cancel)
	}()
	deliver(ctx, messages, conn, out.emit)
	return conn.Close()
}

// receive queues the host's messages until it closes its half of the stream.
func receive(ctx context.Context, stream wire.Stream, messages chan<- []byte) {
	defer close(messages)
	for {
		frame, _, err := wire.Read[Target](stream)
		if err != nil {
			return
		}
		select {
		case messages <- frame.Data:
		case <-ctx.Done():
			return
		}
	}
}

// deliver sends the queued messages in order. The host's Send has already returned, so a failure becomes an event.
func deliver(ctx context.Context, messages <-chan []byte, conn Conn, sink Sink) {
	for {
		select {
		case <-ctx.Done():
			return
		case message, ok := <-messages:
			if !ok {
				return
			}
			if err := conn.Send(ctx, message); err != nil && ctx.Err() == nil {
				failure := Event{Kind: Failed, Fault: AsFault(err, CauseUndelivered)}
				if gjson.GetBytes(message, "method").Exists() {
					failure.Data = []byte(gjson.GetBytes(message, "id").Raw)
				}
				sink(failure)
			}
		}
	}
}

// eventWriter puts a connection's concurrent events on its stream.
type eventWriter struct {
	mu       sync.Mutex
	stream   wire.Stream
	onClosed func()
}

func (w *eventWriter) emit(event Event) {
	if len(event.Data) > MaxMessageSize {
		event = Event{Kind: Failed, Fault: ReplyTooLarge()}
	}
	w.write(wire.Frame{Type: wire.Event, Kind: byte(event.Kind), Data: event.Data}, event.Fault)
	if event.Kind == Closed {
		w.onClosed()
	}
}

func (w *eventWriter) write(frame wire.Frame, fault *Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = wire.Write(w.stream, frame, fault) // a broken stream cancels its context, which ends the connection
}
