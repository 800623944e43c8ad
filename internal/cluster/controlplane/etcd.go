package controlplane

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// startEtcd returns the only way to reach etcd: a pipe in memory. A port
// would hand every Secret to any user of the machine.
func (c *cluster) startEtcd(log *zap.Logger, durable bool) (utilnet.DialFunc, error) {
	config := embed.NewConfig()
	config.Dir = filepath.Join(c.stateDir, "etcd")
	config.ListenClientUrls, config.ListenPeerUrls = nil, nil
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(log)
	config.UnsafeNoFsync = !durable
	// A lone member waits out an election before it leads.
	config.TickMs, config.ElectionMs = 20, 100
	// The API server's watch cache keeps up by these; upstream clusters use the same period.
	config.WatchProgressNotifyInterval = 5 * time.Second

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, err
	}
	c.onClose(func() error { etcd.Close(); return nil })
	select {
	case <-etcd.Server.ReadyNotify():
	case err := <-etcd.Err():
		return nil, err
	case <-time.After(startTimeout):
		return nil, errors.New("not ready in time")
	}

	pipes := bufconn.Listen(32 << 10)
	// No request may outlive the store.
	server := v3rpc.Server(etcd.Server, nil, nil, grpc.WaitForHandlers(true))
	go func() { _ = server.Serve(pipes) }() // It ends when Stop closes pipes.
	c.onClose(func() error { server.Stop(); return nil })
	return func(ctx context.Context, _, _ string) (net.Conn, error) { return pipes.DialContext(ctx) }, nil
}
