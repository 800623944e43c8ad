package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
)

// stopTimeout bounds the wait for an orderly stop. Nothing is lost by not
// waiting: a write is in etcd before it is acknowledged.
const stopTimeout = 2 * time.Second

// startAPIServer returns when the server is ready, and sets c.config.
func (c *cluster) startAPIServer(
	ctx context.Context, secrets *credentials, dialEtcd, dialKubelet utilnet.DialFunc,
) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	// Once it runs, the server owns the listener, and panics if anyone else closes it.
	handedOver := false
	defer func() {
		if !handedOver {
			_ = listener.Close()
		}
	}()
	c.config = secrets.admin(listener.Addr().String())

	life, end := context.WithCancel(context.Background())
	c.onClose(func() error { end(); return nil })
	options, err := c.serverOptions(life, severingListener{listener, life}, secrets, dialEtcd, dialKubelet)
	if err != nil {
		return err
	}
	config, err := c.serverConfig(options)
	if err != nil {
		return err
	}
	chain, err := app.CreateServerChain(config)
	if err != nil {
		return err
	}
	server, err := chain.PrepareRun()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}

	running, stopped := context.WithCancelCause(context.Background())
	handedOver = true
	go func() { stopped(fmt.Errorf("stopped: %w", server.Run(life))) }()
	c.onClose(func() error {
		end()
		select {
		case <-running.Done():
		case <-time.After(stopTimeout):
		}
		return nil
	})
	// This wait does not heed ctx: a start-up hook that is cut short kills the process.
	return errors.Join(c.awaitReady(running), ctx.Err())
}

func (c *cluster) awaitReady(running context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return err
	}
	var report []byte
	isReady := func(ctx context.Context) (bool, error) {
		report, err = client.RESTClient().Get().AbsPath("/readyz").DoRaw(ctx)
		return err == nil, nil
	}
	if err := wait.PollUntilContextTimeout(running, 40*time.Millisecond, startTimeout, true, isReady); err != nil {
		return errors.Join(context.Cause(running), fmt.Errorf("not ready: %w\n%s", err, report))
	}
	return nil
}
