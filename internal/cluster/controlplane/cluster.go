// Package controlplane runs a real Kubernetes control plane in this process:
// etcd, kube-apiserver, the controllers that a role can notice, and one
// simulated node. It is the only importer of k8s.io/kubernetes and etcd.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/cluster/embedded"
	"github.com/reeve/reeve/internal/cluster/openshift"
	"github.com/reeve/reeve/internal/cluster/stub"
	"github.com/reeve/reeve/internal/profile"
)

// startTimeout is far above a start on a busy machine, and only ends a start that hangs.
const startTimeout = 3 * time.Minute

type cluster struct {
	platform embedded.Platform
	runDir   *embedded.RunDir
	// stateDir holds etcd's files, the token key and the log: the data directory, or else runDir.
	stateDir string
	config   *rest.Config
	stubs    stub.Player

	// stops undo the steps of the start, last first.
	stops []func() error
	once  sync.Once
}

// Start is an [embedded.Starter]. The servers' libraries log through globals,
// so from here on klog and the standard logger write to the cluster's log.
func Start(ctx context.Context, options embedded.Options) (embedded.Cluster, error) {
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	c := &cluster{platform: options.Platform}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *cluster) start(ctx context.Context, options embedded.Options) error {
	if err := c.openDirs(options.DataDir); err != nil {
		return err
	}
	log, err := c.openLog()
	if err != nil {
		return err
	}
	secrets, err := newCredentials(c.runDir.Path, c.stateDir)
	if err != nil {
		return err
	}
	kubelet, err := c.startKubelet(secrets)
	if err != nil {
		return err
	}

	options.Progress("starting etcd")
	dialEtcd, err := c.startEtcd(log, options.DataDir != "")
	if err != nil {
		return fmt.Errorf("etcd: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	options.Progress("starting kube-apiserver")
	if err := c.startAPIServer(ctx, secrets, dialEtcd, kubelet.Dial); err != nil {
		return fmt.Errorf("kube-apiserver: %w", err)
	}
	if c.platform.Profile == profile.OpenShift {
		options.Progress("adding OpenShift's kinds")
		if err := openshift.Install(ctx, c.Config()); err != nil {
			return fmt.Errorf("--profile %s: %w", c.platform.Profile, err)
		}
	}
	options.Progress("starting the controllers")
	if err := c.startControllers(ctx, secrets, kubelet.Port()); err != nil {
		return fmt.Errorf("controllers: %w", err)
	}
	if err := writeKubeconfig(c.Kubeconfig(), c.config); err != nil {
		return err
	}
	return c.announce(options.Project)
}

func (c *cluster) openDirs(dataDir string) (err error) {
	if c.runDir, err = embedded.NewRunDir(); err != nil {
		return err
	}
	c.onClose(c.runDir.Remove)
	c.stateDir = c.runDir.Path
	if dataDir == "" {
		return nil
	}
	lock, err := openDataDir(dataDir)
	if err != nil {
		return fmt.Errorf("%w %s: %w", embedded.ErrDataDir, dataDir, err)
	}
	c.onClose(lock.Close)
	c.stateDir = dataDir
	return nil
}

func (c *cluster) announce(project string) error {
	if project == "" {
		return nil
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	if project, err = filepath.Abs(project); err != nil {
		return err
	}
	return c.runDir.Announce(embedded.Instance{
		Kubeconfig: c.Kubeconfig(), Project: project, WorkingDir: workingDir, Started: time.Now(),
	})
}

func (c *cluster) onClose(stop func() error) { c.stops = append(c.stops, stop) }

func (c *cluster) Config() *rest.Config    { return rest.CopyConfig(c.config) }
func (c *cluster) Kubeconfig() string      { return filepath.Join(c.runDir.Path, "kubeconfig") }
func (c *cluster) LogFile() string         { return filepath.Join(c.stateDir, "cluster.log") }
func (c *cluster) SetStubs(stubs stub.Set) { c.stubs.Load(stubs) }

func (c *cluster) Close() (err error) {
	c.once.Do(func() {
		for _, stop := range slices.Backward(c.stops) {
			err = errors.Join(err, stop())
		}
	})
	return err
}
