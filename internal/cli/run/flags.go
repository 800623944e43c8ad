package run

import (
	"cmp"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reeve/reeve/internal/cli/console"
	"github.com/reeve/reeve/internal/operator"
	"github.com/reeve/reeve/internal/operator/shard"
)

type flags struct {
	cluster  console.ClusterFlags
	inspect  inspectFlags
	zap      zap.Options
	operator operator.Options

	rolesPath, collectionsPath, ansibleArgs, logEvents, shard string
	injectOwner, requireRBAC, http2                           bool
	webhook                                                   webhook.Options
	leaseDuration, renewDeadline                              time.Duration
}

func (f *flags) addTo(set *pflag.FlagSet) {
	o, m := &f.operator, &f.operator.Manager
	f.cluster.AddTo(set)
	f.inspect.addTo(set)
	set.StringVar(&o.WatchesFile, "watches-file", "./watches.yaml", "the watches file")
	set.DurationVar(&o.ReconcilePeriod, "reconcile-period", operator.DefaultReconcilePeriod,
		"time between runs where the watch has none; 0s means never")
	set.DurationVar(&o.RunTimeout, "run-timeout", 0, "stop and fail a run that takes longer (default no limit)")
	set.IntVar(&o.MaxConcurrent, "max-concurrent-reconciles", 0,
		"most runs of a kind under way, waiting ones included (default: follows the container's limits)")
	set.BoolVar(&f.injectOwner, "inject-owner-ref", true, "mark and watch the objects that a run creates")
	set.StringVar(&f.shard, "shard", "", "run only share I of N of the resources, written I/N")

	set.StringVar(&f.rolesPath, "ansible-roles-path", "", "sets ANSIBLE_ROLES_PATH")
	set.StringVar(&f.collectionsPath, "ansible-collections-path", "", "sets ANSIBLE_COLLECTIONS_PATH")
	set.StringVar(&f.ansibleArgs, "ansible-args", "",
		"ansible-playbook's --tags, --skip-tags, --extra-vars, --check, --diff and -v")
	set.IntVar(&o.Play.Verbosity, "ansible-verbosity", operator.DefaultVerbosity, "the verbosity that roles see")
	set.StringVar(&f.logEvents, "ansible-log-events", "tasks",
		"what is logged of tasks: tasks (debug output, warnings, retries and failures), everything or nothing")

	set.StringVar(&m.Metrics.BindAddress, "metrics-bind-address", ":8443",
		"address of the metrics endpoint; 0 means none")
	set.BoolVar(&m.Metrics.SecureServing, "metrics-secure", false, "serve metrics over HTTPS")
	set.BoolVar(&f.requireRBAC, "metrics-require-rbac", false,
		"serve metrics only to those whom RBAC allows; needs --metrics-secure")
	set.BoolVar(&f.http2, "enable-http2", false, "allow HTTP/2 on the metrics and webhook servers")
	set.StringVar(&m.HealthProbeBindAddress, "health-probe-bind-address", ":6789",
		"address of /healthz and /readyz; 0 means none")
	set.StringVar(&m.PprofBindAddress, "pprof-bind-address", "", "address of Go's profiler (default none)")
	set.DurationVar(&o.ShutdownTimeout, "graceful-shutdown-timeout", operator.DefaultShutdownTimeout,
		"how long runs may go on after SIGTERM before they are stopped")
	set.IntVar(&f.webhook.Port, "webhook-port", 0, "refuse edits of immutable fields at admission, on this port")
	set.StringVar(&f.webhook.Host, "webhook-host", "", "address that the webhook listens on (default all)")
	set.StringVar(&f.webhook.CertDir, "webhook-cert-dir", "",
		"folder with the webhook's tls.crt and tls.key (default $TMPDIR/k8s-webhook-server/serving-certs)")

	set.BoolVar(&m.LeaderElection, "leader-elect", false, "run only while holding a Lease")
	set.StringVar(&m.LeaderElectionID, "leader-election-id", "",
		"name of that Lease, or the start of the shards' Leases")
	set.StringVar(&m.LeaderElectionNamespace, "leader-election-namespace", "",
		"namespace of the Leases (default the operator's own)")
	set.DurationVar(&f.leaseDuration, "leader-elect-lease-duration", 15*time.Second,
		"how long a standby waits for a silent leader")
	set.DurationVar(&f.renewDeadline, "leader-elect-renew-deadline", 10*time.Second,
		"how long a leader tries to renew before it stops")

	// Old names, and flags for parts that reeve does not have.
	hidden := pflag.NewFlagSet("hidden", pflag.ContinueOnError)
	hidden.StringVar(&m.Metrics.BindAddress, "metrics-addr", ":8443", "")
	hidden.BoolVar(&m.LeaderElection, "enable-leader-election", false, "")
	hidden.String("leader-elect-resource-lock", "", "")
	hidden.Int("proxy-port", 8888, "")
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(hidden)

	// A failed role is no fault of the Go code, so its stack would only be noise.
	f.zap.StacktraceLevel = zapcore.PanicLevel
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	f.zap.BindFlags(zapFlags)
	set.AddGoFlagSet(zapFlags)
}

func (f *flags) options(set *pflag.FlagSet, locate func(file string) string) (options operator.Options, err error) {
	options = f.operator
	options.Root, options.NoOwnership = ".", !f.injectOwner
	for namespace := range strings.SplitSeq(os.Getenv("WATCH_NAMESPACE"), ",") {
		namespace = strings.TrimSpace(namespace)
		if namespace != "" && !slices.Contains(options.Namespaces, namespace) {
			options.Namespaces = append(options.Namespaces, namespace)
		}
	}
	if options.TaskLog, err = f.taskLog(); err != nil {
		return options, err
	}
	if err := applyAnsibleArgs(f.ansibleArgs, &options.Play, locate); err != nil {
		return options, fmt.Errorf("--ansible-args: %w", err)
	}
	if err := f.servers(&options.Manager); err != nil {
		return options, err
	}
	return options, f.election(&options, set)
}

func (f *flags) taskLog() (operator.TaskLog, error) {
	detail := slices.Index([]string{"nothing", "tasks", "everything"}, strings.ToLower(cmp.Or(f.logEvents, "tasks")))
	if detail < 0 {
		return 0, fmt.Errorf("--ansible-log-events is %q, and must be tasks, everything or nothing", f.logEvents)
	}
	debugLogs, _ := strconv.ParseBool(os.Getenv("ANSIBLE_DEBUG_LOGS"))
	verbosity, _ := strconv.Atoi(os.Getenv("ANSIBLE_VERBOSITY"))
	if debugLogs || verbosity > 0 {
		return operator.LogEverything, nil
	}
	return operator.TaskLog(detail), nil
}

func (f *flags) servers(m *manager.Options) error {
	if f.requireRBAC {
		if !m.Metrics.SecureServing {
			return errors.New("--metrics-require-rbac needs --metrics-secure")
		}
		m.Metrics.FilterProvider = requireRBAC
	}
	if !f.http2 {
		onlyHTTP1 := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
		m.Metrics.TLSOpts = append(m.Metrics.TLSOpts, onlyHTTP1)
	}
	f.webhook.TLSOpts = m.Metrics.TLSOpts
	if f.webhook.Port > 0 {
		m.WebhookServer = webhook.NewServer(f.webhook)
	}
	return nil
}

func (f *flags) election(options *operator.Options, set *pflag.FlagSet) error {
	m := &options.Manager
	m.LeaderElectionID = cmp.Or(m.LeaderElectionID, os.Getenv("OPERATOR_NAME"))
	m.LeaseDuration, m.RenewDeadline = &f.leaseDuration, &f.renewDeadline
	m.RetryPeriod = new(min(2*time.Second, f.renewDeadline/3))
	if !set.Changed("shard") {
		return nil
	}
	index, count, err := shard.Parse(f.shard)
	if err != nil {
		return fmt.Errorf("--shard: %w", err)
	}
	// Each bucket has its own election, and one for the whole would leave a single shard at work.
	m.LeaderElection = false
	options.Shard = &shard.Options{
		Index: index, Count: count, Name: m.LeaderElectionID,
		LeaseDuration: f.leaseDuration, RenewDeadline: f.renewDeadline,
	}
	return nil
}

// placeLeases puts the Leases in the operator's own namespace, unless a flag says otherwise.
func placeLeases(options *operator.Options, namespace string) {
	options.Manager.LeaderElectionNamespace = cmp.Or(options.Manager.LeaderElectionNamespace, namespace)
	if options.Shard != nil {
		options.Shard.Namespace = options.Manager.LeaderElectionNamespace
	}
}
