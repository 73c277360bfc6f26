// Package wire owns what crosses between toolctl and a driver's process: one gRPC stream of frames for each connection.
//
// The host sends Open, then any number of Send frames, and closes its half of the stream to end the connection.
// The driver sends one Opened or Refused frame, and Event frames, which may precede it.
package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Version changes when a driver built for an earlier one would misread the stream.
// A new field in a header needs no new version: gob skips what the reader does not know.
const Version = 1

// Overhead is the room that a frame has beyond its data.
const Overhead = 4 << 20

// Type says what a frame is for.
type Type byte

// The types of frame.
const (
	Open    Type = iota + 1 // the header is the target
	Send                    // the data is a message
	Opened                  // empty
	Refused                 // the header is the fault
	Event                   // Kind and the data are the event's; the header is its fault, if any
)

// Frame is one unit of the stream. It is sent as the type, the kind, the header's length, the header and the data.
type Frame struct {
	Type   Type
	Kind   byte
	Data   []byte
	header []byte
}

const prefixSize = 1 + 1 + 4

// Stream is either end of a connection's stream.
type Stream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
}

// Pack encodes a frame that has no header. The result does not refer to frame.Data.
func Pack(frame Frame) *wrapperspb.BytesValue {
	packed := make([]byte, 0, prefixSize+len(frame.header)+len(frame.Data))
	packed = binary.BigEndian.AppendUint32(append(packed, byte(frame.Type), frame.Kind), uint32(len(frame.header)))
	return wrapperspb.Bytes(append(append(packed, frame.header...), frame.Data...))
}

// Write sends a frame with a header, which may be nil. Headers are gob and not JSON,
// because arguments and variables need not be valid UTF-8.
func Write[H any](stream Stream, frame Frame, header *H) error {
	if header != nil {
		var encoded bytes.Buffer
		if err := gob.NewEncoder(&encoded).Encode(header); err != nil {
			return err
		}
		frame.header = encoded.Bytes()
	}
	return stream.SendMsg(Pack(frame))
}

// Read receives a frame and its header, which is nil if it has none.
func Read[H any](stream Stream) (Frame, *H, error) {
	var message wrapperspb.BytesValue
	if err := stream.RecvMsg(&message); err != nil {
		return Frame{}, nil, err
	}
	packed := message.GetValue()
	if len(packed) < prefixSize || int64(binary.BigEndian.Uint32(packed[2:])) > int64(len(packed)-prefixSize) {
		return Frame{}, nil, errors.New("a frame is cut short")
	}
	end := prefixSize + int(binary.BigEndian.Uint32(packed[2:]))
	frame := Frame{Type: Type(packed[0]), Kind: packed[1], Data: packed[end:]}
	if end == prefixSize {
		return frame, nil, nil
	}
	header := new(H)
	return frame, header, gob.NewDecoder(bytes.NewReader(packed[prefixSize:end])).Decode(header)
}

const service, method = "toolctl.Driver", "Connect"

// Register makes the server call handle for each stream.
func Register(server *grpc.Server, handle func(grpc.ServerStream) error) {
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: service,
		Streams: []grpc.StreamDesc{{
			StreamName: method, ServerStreams: true, ClientStreams: true,
			Handler: func(_ any, stream grpc.ServerStream) error { return handle(stream) },
		}},
	}, nil)
}

// Dial starts a stream that lasts as long as ctx.
func Dial(ctx context.Context, conn *grpc.ClientConn) (grpc.ClientStream, error) {
	return conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+service+"/"+method)
}
