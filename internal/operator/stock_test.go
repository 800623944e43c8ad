package operator_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/reeve/reeve/internal/testenv"
)

// stock is a control plane of Kubernetes' own programs, on loopback.
type stock struct {
	*rig
	access testenv.Access
	// store is etcd's address.
	store     string
	processes []*process
}

// launch runs a program until the test ends.
func (s *stock) launch(path string, args ...string) {
	p := &process{cmd: exec.Command(path, args...)}
	s.processes = append(s.processes, p)
	s.supervise(p)
}

func startStock(t *testing.T) *stock {
	etcd, server := testenv.Program(t, "etcd"), testenv.Program(t, "kube-apiserver")
	s := &stock{rig: &rig{T: t, dir: t.TempDir()}}
	file := func(name string) string { return filepath.Join(s.dir, name) }
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	pem, err := keyutil.MarshalPrivateKeyToPEM(key)
	s.must(err)
	s.must(keyutil.WriteKey(file("accounts.key"), pem))
	token := rand.Text()
	s.must(os.WriteFile(file("tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600))

	store, address := "http://"+s.freeAddress(), s.freeAddress()
	s.store = store
	_, port, _ := net.SplitHostPort(address)
	s.launch(etcd, "--data-dir", file("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", "http://"+s.freeAddress())
	s.launch(server, "--etcd-servers", store, "--cert-dir", s.dir,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type=none",
		"--token-auth-file", file("tokens.csv"), "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file", file("accounts.key"), "--service-account-signing-key-file", file("accounts.key"))

	s.access.Kubeconfig = file("kubeconfig")
	s.must(clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "stock",
		Contexts:       map[string]*clientcmdapi.Context{"stock": {Cluster: "stock", AuthInfo: "admin"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"stock": {Server: "https://" + address, CertificateAuthority: file("apiserver.crt")}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
	}, s.access.Kubeconfig))
	s.eventually(s.answers)
	return s
}

// answers fails until the server has made its certificate and is ready.
func (s *stock) answers() (err error) {
	if s.access.Config, err = clientcmd.BuildConfigFromFlags("", s.access.Kubeconfig); err != nil {
		return err
	}
	s.access.Config.QPS = -1
	client, err := discovery.NewDiscoveryClientForConfig(s.access.Config)
	if err != nil {
		return err
	}
	return client.RESTClient().Get().AbsPath("/readyz").Do(s.Context()).Error()
}

// exampleRig is a rig for examples/resourceprune, with its CRD and ClusterRole installed.
func exampleRig(t *testing.T, cluster testenv.Access) (r *rig, sample string) {
	r = rigOn(t, cluster, "", "")
	r.dir, r.kind = filepath.Join(testenv.Root(t), "examples", "resourceprune"), "Resourceprune"
	r.group = "resourceprune.cluster-ops.example.com"
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(r.dir, "config", name))
		r.must(err)
		return string(text)
	}
	r.install(read("crd/resourceprunes.yaml"))
	r.create(read("rbac/pruner.yaml"))
	return r, read("samples/nightly.yaml")
}

func TestTheExampleOnAStockCluster(t *testing.T) {
	t.Parallel()
	manager := testenv.Program(t, "kube-controller-manager")
	cluster := startStock(t)
	r, sample := exampleRig(t, cluster.access)
	// Started after the CRD is there, it need not wait half a minute to learn of it.
	cluster.launch(manager, "--kubeconfig", cluster.access.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--controllers=garbagecollector")
	const images = "cronjob-prune-images"
	objects := [][2]string{
		{"Resourceprune", "nightly"}, {"ServiceAccount", "pruner"}, {"ClusterRoleBinding", "pruner-NS"},
		{"CronJob", images}, {"CronJob", "cronjob-prune-resources-builds"}, {"CronJob", "cronjob-prune-resources-deployments"},
	}
	versions := func() (all []string) {
		for _, object := range objects {
			all = append(all, r.get(object[0], object[1]).GetResourceVersion())
		}
		return all
	}

	r.start()
	r.create(sample)
	r.ready("nightly")
	r.await("CronJob", images, "30 3 * * *", "spec", "schedule")
	r.patch("Resourceprune", "nightly", `spec: {images: {schedule: "0 4 * * *"}}`)
	r.await("CronJob", images, "0 4 * * *", "spec", "schedule")
	r.patch("CronJob", images, `spec: {schedule: "1 1 * * *"}`)
	r.await("CronJob", images, "0 4 * * *", "spec", "schedule")
	r.delete("ClusterRoleBinding", "pruner-NS")
	r.await("ClusterRoleBinding", "pruner-NS", "resourceprune-pruner", "roleRef", "name")
	r.exactRuns("nightly", 4)

	before := versions()
	r.op.signal(syscall.SIGTERM)
	r.start()
	if r.awaitRuns("nightly", 1); !slices.Equal(before, versions()) {
		t.Errorf("a restart changed the resourceVersions %v to %v", before, versions())
	}

	// A second resource in the namespace shares the children, which go with the last.
	r.create("{apiVersion: GROUP/v1, kind: Resourceprune, metadata: {name: second}}")
	r.await("CronJob", images, "5 1 * * *", "spec", "schedule")
	r.ready("second")
	r.delete(r.kind, "second")
	r.await("CronJob", images, "0 4 * * *", "spec", "schedule")
	r.awaitGone(r.kind, "second")
	r.get("ClusterRoleBinding", "pruner-NS")
	r.delete(r.kind, "nightly")
	for _, object := range objects {
		r.awaitGone(object[0], object[1])
	}
}
