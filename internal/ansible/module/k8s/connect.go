package k8s

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/process"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/kube"
)

var connectionParams = []module.Param{
	{Name: "kubeconfig"},
	{Name: "context", Type: module.Str},
	{Name: "host", Type: module.Str},
	{Name: "api_key", Type: module.Str, Secret: true},
	{Name: "username", Type: module.Str},
	{Name: "password", Type: module.Str, Secret: true},
	{Name: "validate_certs", Aliases: []string{"verify_ssl"}, Type: module.Bool},
	{Name: "ca_cert", Aliases: []string{"ssl_ca_cert"}, Type: module.Path},
	{Name: "client_cert", Aliases: []string{"cert_file"}, Type: module.Path},
	{Name: "client_key", Aliases: []string{"key_file"}, Type: module.Path},
	{Name: "proxy", Type: module.Str},
	{Name: "no_proxy", Type: module.Str},
	{Name: "proxy_headers", Type: module.Dict},
	{Name: "persist_config", Type: module.Bool},
	{Name: "impersonate_user", Type: module.Str},
	{Name: "impersonate_groups", Type: module.List},
}

// connectionModule decodes the connection's arguments wherever they come from.
var connectionModule = &module.Module{Name: "k8s", Params: connectionParams}

// connect returns the run's session, unless the call's arguments or environment
// name another cluster or user. Such a session remembers nothing and marks no owner.
func connect(ctx context.Context, call *module.Call) (session *kube.Session, release func(), err error) {
	own, ownErr := SessionOf(ctx)
	given := connectionArgs(call)
	if given == nil {
		return own, func() {}, ownErr
	}
	args, err := module.Decode(ctx, connectionModule, given)
	if err != nil {
		return nil, nil, err
	}
	if ownErr == nil && meansOwnCluster(ctx, args, own) {
		return own, func() {}, nil
	}
	config, err := baseConfig(args, call.Task, own, ownErr)
	if err == nil {
		err = overrideConfig(config, args)
	}
	if err != nil {
		return nil, nil, err
	}
	dial := module.RunOf(ctx).Dial
	if dial != nil && (ownErr != nil || config.Host != own.Cluster().Config().Host) {
		config.Dial = dial
	}
	life, disconnect := context.WithCancel(ctx)
	cluster, err := kube.NewCluster(life, config, kube.Options{})
	if err != nil {
		disconnect()
		return nil, nil, err
	}
	session = cluster.Session(kube.SessionOptions{DryRun: ownErr == nil && own.DryRun(), Warn: call.Task.Warn})
	return session, func() {
		disconnect()
		reportSecrets(ctx, session)
		if ownErr == nil {
			own.Distrust()
		}
	}, nil
}

// connectionArgs gathers the connection's arguments that are set, or returns nil.
func connectionArgs(call *module.Call) (given *value.Dict) {
	add := func(name string, v value.Value) {
		if s, isText := value.AsString(v); v == nil || isText && s == "" {
			return
		}
		if given == nil {
			given = &value.Dict{}
		}
		given.Set(name, v)
	}
	if path, ok := process.Getenv(call.Environment, "KUBECONFIG"); ok {
		add("kubeconfig", path)
	}
	for _, entry := range call.Environment {
		variable, setting, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(variable, "K8S_AUTH_"); ok {
			param := connectionModule.Param(strings.ToLower(name))
			if param != nil {
				add(param.Name, setting)
			}
		}
	}
	for _, entry := range call.Args.Entries() {
		name, _ := value.AsString(entry.Key)
		param := connectionModule.Param(name)
		if param != nil {
			add(param.Name, entry.Value)
		}
	}
	return given
}

// meansOwnCluster recognises arguments that lead where the run already is, so
// that its objects keep their owner.
func meansOwnCluster(ctx context.Context, args module.Args, own *kube.Session) bool {
	return !slices.ContainsFunc(args.Entries(), func(entry value.Entry) bool {
		switch text(entry.Key) {
		case "persist_config":
			return false
		case "validate_certs":
			return own.Owner() == nil
		case "kubeconfig":
			environment, _ := process.Environ(ctx, nil)
			path, ok := process.Getenv(environment, "KUBECONFIG")
			return own.Owner() == nil || !ok || path != args.Str("kubeconfig")
		}
		return true
	})
}

func baseConfig(args module.Args, run module.Task, own *kube.Session, ownErr error) (*rest.Config, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: args.Str("context")}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	switch {
	case args.Map("kubeconfig") != nil:
		data, err := encode(args.Map("kubeconfig"))
		if err != nil {
			return nil, err
		}
		loaded, err := clientcmd.Load(data)
		if err != nil {
			return nil, fmt.Errorf("kubeconfig: %w", err)
		}
		return clientcmd.NewDefaultClientConfig(*loaded, overrides).ClientConfig()
	case args.Has("kubeconfig"):
		if err := value.CheckPath(args.Value("kubeconfig")); err != nil {
			return nil, fmt.Errorf("kubeconfig: %w", err)
		}
		rules.Precedence = nil
		for _, name := range filepath.SplitList(text(args.Value("kubeconfig"))) {
			path, err := run.FindFile("files", module.ExpandPath(name))
			if err != nil {
				return nil, fmt.Errorf("kubeconfig: %w", err)
			}
			rules.Precedence = append(rules.Precedence, path)
		}
	case args.Has("context"):
	case args.Has("host"):
		// The run's own credentials are not for a host that the role names.
		return &rest.Config{}, nil
	case ownErr != nil:
		return nil, ownErr
	default:
		return own.Cluster().Config(), nil
	}
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return clientcmd.NewDefaultClientConfig(*loaded, overrides).ClientConfig()
}

func overrideConfig(config *rest.Config, args module.Args) error {
	if args.Has("proxy_headers") {
		return errors.New("proxy_headers is not supported: put the proxy's user and password in the URL of proxy")
	}
	if args.Has("api_key") || args.Has("username") || args.Has("client_cert") {
		*config = *rest.AnonymousClientConfig(config)
		config.BearerToken = args.Str("api_key")
		config.Username, config.Password = args.Str("username"), args.Str("password")
		config.CertFile, config.KeyFile = args.Str("client_cert"), args.Str("client_key")
	}
	if args.Has("host") {
		config.Host = args.Str("host")
	}
	if args.Has("ca_cert") {
		config.CAFile, config.CAData = args.Str("ca_cert"), nil
	}
	if args.Has("validate_certs") {
		config.Insecure = !args.Bool("validate_certs")
		if config.Insecure {
			config.CAFile, config.CAData = "", nil
		}
	}
	if args.Has("proxy") {
		proxy := (&httpproxy.Config{HTTPProxy: args.Str("proxy"), HTTPSProxy: args.Str("proxy"),
			NoProxy: args.Str("no_proxy")}).ProxyFunc()
		config.Proxy = func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
	}
	if args.Has("impersonate_user") {
		config.Impersonate = rest.ImpersonationConfig{UserName: args.Str("impersonate_user")}
	}
	for _, group := range args.List("impersonate_groups") {
		config.Impersonate.Groups = append(config.Impersonate.Groups, text(group))
	}
	return nil
}

// reportSecrets tells the run what a session that it does not know has seen of Secrets.
func reportSecrets(ctx context.Context, session *kube.Session) {
	for _, secret := range session.Secrets() {
		module.RunOf(ctx).Secrets().AddObject(secret)
	}
}
