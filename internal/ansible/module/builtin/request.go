package builtin

import (
	"fmt"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/module/web"
	"github.com/reeve/reeve/internal/ansible/value"
)

// requestParams are common to uri and get_url.
var requestParams = append([]module.Param{
	{Name: "url", Type: module.Str, Required: true},
	{Name: "headers", Type: module.Dict},
	{Name: "unredirected_headers", Type: module.List},
	{Name: "http_agent", Type: module.Str},
	{Name: "force", Type: module.Bool},
	{Name: "decompress", Type: module.Bool, Default: true},
	{Name: "url_username", Aliases: []string{"user", "username"}, Type: module.Str},
	{Name: "url_password", Aliases: []string{"password"}, Type: module.Str, Secret: true},
	{Name: "force_basic_auth", Type: module.Bool},
	{Name: "validate_certs", Type: module.Bool, Default: true},
	{Name: "client_cert", Type: module.Path},
	{Name: "client_key", Type: module.Path},
	{Name: "use_proxy", Type: module.Bool, Default: true},
	{Name: "use_netrc", Type: module.Bool, Default: true},
	{Name: "use_gssapi", Type: module.Bool, Unsupported: true},
	{Name: "ciphers", Type: module.List, Unsupported: true},
}, attributeParams...)

// request describes a GET of url. If the file at known exists, it asks only for something newer.
func (t *task) request(known string) web.Request {
	r := web.Request{
		Connection: web.Connection{
			Insecure: !t.Args.Bool("validate_certs"), CAPath: t.path("ca_path"),
			ClientCert: t.path("client_cert"), ClientKey: t.path("client_key"),
			NoProxy: !t.Args.Bool("use_proxy"), UnixSocket: t.path("unix_socket"), Environment: t.Environment,
		},
		URL: t.Args.Str("url"), Header: http.Header{}, Netrc: t.Args.Bool("use_netrc"),
		Username: t.Args.Str("url_username"), Password: t.Args.Str("url_password"),
		ForceBasicAuth: t.Args.Bool("force_basic_auth"),
		Redirects:      t.Args.Str("follow_redirects"), Timeout: t.seconds("timeout"),
		Compressed: !t.Args.Bool("decompress"),
	}
	if t.Args.Has("http_agent") {
		r.Header.Set("User-Agent", t.Args.Str("http_agent"))
	}
	if t.Args.Bool("force") {
		r.Header.Set("Cache-Control", "no-cache")
	} else if info, err := os.Stat(known); err == nil && !info.IsDir() {
		r.Header.Set("If-Modified-Since", info.ModTime().UTC().Format(http.TimeFormat))
	}
	for name, text := range t.Args.Map("headers").All() {
		r.Header.Set(value.Str(name), value.Str(text))
	}
	for _, name := range t.Args.List("unredirected_headers") {
		r.Unredirected = append(r.Unredirected, value.Str(name))
	}
	return r
}

// summary is Ansible's msg for a response.
func summary(response *http.Response) string {
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Sprintf("HTTP Error %d: %s",
			response.StatusCode, strings.TrimPrefix(response.Status, strconv.Itoa(response.StatusCode)+" "))
	}
	if response.ContentLength < 0 {
		return "OK (unknown bytes)"
	}
	return fmt.Sprintf("OK (%d bytes)", response.ContentLength)
}

// fileName is what a response is called in a directory. The server cannot name a place outside it.
func fileName(response *http.Response) string {
	_, params, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	for _, name := range []string{path.Base(params["filename"]), path.Base(response.Request.URL.Path)} {
		if name != "." && filepath.IsLocal(name) {
			return name
		}
	}
	return "index.html"
}
