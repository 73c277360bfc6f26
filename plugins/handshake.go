package plugins

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"toolctl/plugins/internal/wire"
)

// ProtocolVersion numbers the protocol between toolctl and a driver. Both must speak the same one.
const ProtocolVersion = wire.Version

const (
	pluginName   = "driver"
	maxFrameSize = MaxMessageSize + wire.Overhead
)

func handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: wire.Version, MagicCookieKey: "TOOLCTL_DRIVER", MagicCookieValue: "transport"}
}

// grpcPlugin joins the wire to go-plugin. handle is nil on the host's side.
type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	handle func(grpc.ServerStream) error
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	wire.Register(server, p.handle)
	return nil
}

func (*grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
