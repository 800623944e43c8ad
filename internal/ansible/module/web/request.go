package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/budget"
)

const (
	// MaxBody bounds a response that is held in memory.
	MaxBody = 64 << 20
	// MaxDownload bounds a response that is written to a file.
	MaxDownload = 4 << 30

	maxRedirects   = 10
	defaultTimeout = 30 * time.Second
)

// RedirectPolicies are the values of follow_redirects.
var RedirectPolicies = []string{"all", "no", "none", "safe", "urllib2", "yes"}

var errNoCertificate = errors.New("the CA file holds no PEM certificate")

// Request is an HTTP request as Ansible's modules describe one.
type Request struct {
	Connection
	// Method is GET if empty.
	Method string
	URL    string
	Header http.Header
	Body   []byte
	// Username and Password, or those in the URL, answer a Basic or Digest
	// challenge. ForceBasicAuth sends them without waiting for one.
	Username, Password string
	ForceBasicAuth     bool
	// Netrc sends the login that ~/.netrc has for the host, if there is no other.
	Netrc bool
	// Redirects is Ansible's follow_redirects: "all", "safe" (GET and HEAD),
	// "none", or by default "urllib2" (also POST, as a GET).
	Redirects string
	// Unredirected are headers that a redirect drops.
	Unredirected []string
	// Timeout bounds each silence of the server, not the whole exchange. The default is 30 s.
	Timeout time.Duration
	// Compressed leaves a gzip body as it came.
	Compressed bool
}

// Response is an answer whose Body the caller closes. Its run counts as waiting until then.
type Response struct {
	*http.Response
	// Cookies are those set for the last URL, along the redirects too.
	Cookies []*http.Cookie
}

// Do sends the request. Any status is an answer, not an error. Errors do not repeat the URL.
func (r Request) Do(ctx context.Context) (*Response, error) {
	transport, err := r.Transport(ctx)
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Transport: transport, Jar: jar, CheckRedirect: r.checkRedirect}
	ctx, body := watch(ctx, cmp.Or(r.Timeout, defaultTimeout))
	response, err := r.exchange(ctx, client) //nolint:bodyclose // The caller closes it.
	if err == nil {
		err = body.wrap(response, !r.Compressed)
	}
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		err = cmp.Or(context.Cause(ctx), err)
		_ = body.Close()
		return nil, err
	}
	return &Response{Response: response, Cookies: jar.Cookies(response.Request.URL)}, nil
}

func (r Request) exchange(ctx context.Context, client *http.Client) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, http.MethodGet), r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	user := request.URL.User
	if user != nil && r.Username == "" {
		r.Username = user.Username()
		r.Password, _ = user.Password()
	}
	request.URL.User = nil
	if r.Netrc && r.Username == "" && r.Header.Get("Authorization") == "" {
		r.Username, r.Password = netrcLogin(request.URL.Hostname(), r.Environment)
		r.ForceBasicAuth = true
	}
	if r.Password != "" {
		module.Secret(ctx, r.Password)
	}
	request.Header.Set("User-Agent", "ansible-httpget")
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if r.Username != "" && r.ForceBasicAuth {
		request.SetBasicAuth(r.Username, r.Password)
	}
	// The client adds cookies to the request that it is given.
	response, err := client.Do(request.Clone(ctx))
	if err != nil || response.StatusCode != http.StatusUnauthorized || r.Username == "" || r.ForceBasicAuth {
		return response, err
	}
	challenged := response.Request
	if challenged.URL.Host != request.URL.Host {
		return response, nil
	}
	request.URL, request.Method = challenged.URL, challenged.Method
	if !authorize(request, response.Header.Values("WWW-Authenticate"), r.Username, r.Password) {
		return response, nil
	}
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	_ = response.Body.Close()
	request.Body, _ = request.GetBody()
	return client.Do(request)
}

func (r Request) checkRedirect(next *http.Request, via []*http.Request) error {
	method := via[len(via)-1].Method
	follow := method == http.MethodGet || method == http.MethodHead
	switch r.Redirects {
	case "all", "yes":
		follow = true
	case "none", "no":
		follow = false
	case "safe":
	default:
		follow = follow || method == http.MethodPost && next.Method == http.MethodGet
	}
	switch {
	case !follow:
		return http.ErrUseLastResponse
	case len(via) > maxRedirects:
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	for name := range next.Header {
		if slices.ContainsFunc(r.Unredirected, func(dropped string) bool { return strings.EqualFold(dropped, name) }) {
			next.Header.Del(name)
		}
	}
	next.Header.Del("Referer")
	return nil
}

// ReadAll reads a body of at most [MaxBody] bytes.
func ReadAll(ctx context.Context, body io.Reader) ([]byte, error) {
	var content bytes.Buffer
	_, err := Copy(&content, budget.Reader(ctx, body), MaxBody)
	return content.Bytes(), err
}

// Copy is io.Copy that fails past a limit.
func Copy(to io.Writer, body io.Reader, limit int64) (int64, error) {
	size, err := io.Copy(to, io.LimitReader(body, limit+1))
	if err == nil && size > limit {
		err = fmt.Errorf("the response is larger than the limit of %d MiB", limit>>20)
	}
	return size, err
}
