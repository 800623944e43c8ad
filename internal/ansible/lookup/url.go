package lookup

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/value"
)

var urlOptions = options{
	{Name: "validate_certs", Type: module.Bool, Default: true},
	{Name: "split_lines", Type: module.Bool, Default: true},
	{Name: "use_proxy", Type: module.Bool, Default: true},
	{Name: "username", Type: module.Str},
	{Name: "password", Type: module.Str, Secret: true},
	{Name: "force_basic_auth", Type: module.Bool},
	{Name: "headers", Type: module.Dict},
	{Name: "force", Type: module.Bool},
	{Name: "timeout", Type: module.Float, Default: 10.0},
	{Name: "http_agent", Type: module.Str, Default: "ansible-httpget"},
	{Name: "follow_redirects", Type: module.Str, Default: "urllib2", Choices: web.RedirectPolicies},
	{Name: "unredirected_headers", Type: module.List},
	{Name: "ca_path", Type: module.Path},
	{Name: "unix_socket", Type: module.Path},
	{Name: "use_netrc", Type: module.Bool, Default: true},
	{Name: "use_gssapi", Type: module.Bool, Unsupported: true},
	{Name: "ciphers", Type: module.List, Unsupported: true},
}

func fetchURL(ctx context.Context, call *module.LookupCall, address string) ([]value.Value, error) {
	args, err := urlOptions.decode(ctx, call, nil)
	if err != nil {
		return nil, err
	}
	response, err := newRequest(address, args).Do(ctx)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("received HTTP error %s", response.Status)
	}
	body, err := web.ReadAll(ctx, response.Body)
	if args.Bool("split_lines") {
		return splitLines(string(body)), err
	}
	return []value.Value{string(body)}, err
}

func newRequest(address string, args module.Args) web.Request {
	request := web.Request{
		Connection: web.Connection{
			Insecure: !args.Bool("validate_certs"), CAPath: args.Str("ca_path"), NoProxy: !args.Bool("use_proxy"),
			UnixSocket: args.Str("unix_socket"),
		},
		Netrc:    args.Bool("use_netrc"),
		URL:      address,
		Header:   http.Header{"User-Agent": {args.Str("http_agent")}},
		Username: args.Str("username"), Password: args.Str("password"), ForceBasicAuth: args.Bool("force_basic_auth"),
		Redirects: args.Str("follow_redirects"),
		Timeout:   time.Duration(args.Float("timeout") * float64(time.Second)),
	}
	if args.Bool("force") {
		request.Header.Set("Cache-Control", "no-cache")
	}
	for name, text := range args.Map("headers").All() {
		request.Header.Set(value.Str(name), value.Str(text))
	}
	for _, name := range args.List("unredirected_headers") {
		request.Unredirected = append(request.Unredirected, value.Str(name))
	}
	return request
}
