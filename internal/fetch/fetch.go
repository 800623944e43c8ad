// Package fetch downloads manifests. A download arrives whole or not at all.
//
// A URL that ends in #sha256=HEX is pinned: its content must have that digest,
// and is kept in a cache from which later calls are served without a network.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The limits of a zero [Client].
const (
	DefaultTimeout  = 30 * time.Second
	DefaultMaxBytes = 64 << 20
)

// ErrNoManifest is in the error for an answer that is an error status or a web page.
var ErrNoManifest = errors.New("no manifest is there")

// Client downloads URLs. The zero value is ready, and safe for concurrent use.
type Client struct {
	// Timeout bounds one whole download.
	Timeout time.Duration
	// MaxBytes bounds its size after decompression.
	MaxBytes int64
	// CacheDir holds pinned downloads. The default is reeve in the user's cache folder.
	CacheDir string
	// Transport carries the requests. The default honours HTTPS_PROXY and its kin.
	Transport http.RoundTripper
}

// IsURL reports whether source is an http or https address rather than a path.
func IsURL(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// Name returns a URL as messages may show it: without its credentials, query
// and pin, since the first two often hold a secret.
func Name(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// Get returns the content at a URL. It refuses any status but 200, a web page,
// a body that is cut off or too large, and one that does not match its pin.
// Errors begin with the URL's [Name].
func (c Client) Get(ctx context.Context, address string) ([]byte, error) {
	content, err := c.get(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(address), err)
	}
	return content, nil
}

func (c Client) get(ctx context.Context, address string) ([]byte, error) {
	address, pin, err := cutPin(address)
	if err != nil {
		return nil, err
	}
	if pin == "" {
		return c.download(ctx, address)
	}
	if content, ok := c.cached(pin); ok {
		return content, nil
	}
	content, err := c.download(ctx, address)
	if err != nil {
		return nil, err
	}
	got := Digest(content)
	if got != pin {
		return nil, fmt.Errorf("sha256 mismatch: the download has %s, but the pin is %s", got, pin)
	}
	// A read-only home, as in a Pod, costs only the next download.
	_ = c.store("sha256-"+pin, content)
	return content, nil
}

func (c Client) download(ctx context.Context, address string) ([]byte, error) {
	timeout := cmp.Or(c.Timeout, DefaultTimeout)
	timedOut := fmt.Errorf("the download timed out after %v", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()

	content, err := c.request(ctx, address)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // Its own text repeats the URL with the query.
	}
	return content, err
}

func (c Client) request(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: c.Transport, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	return readBody(response, cmp.Or(c.MaxBytes, DefaultMaxBytes))
}

// statusError is [ErrNoManifest], and for a 404 also [fs.ErrNotExist].
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("%v: the server answered %d %s", ErrNoManifest, int(s), http.StatusText(int(s)))
}

func (s statusError) Is(target error) bool {
	return target == ErrNoManifest || target == fs.ErrNotExist && s == http.StatusNotFound
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	switch {
	case len(via) >= mostRedirects:
		return fmt.Errorf("stopped after %d redirects", mostRedirects)
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("refused a redirect from https to %s", Name(next.URL.String()))
	}
	return nil
}

func readBody(response *http.Response, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("the download is too large: the size limit is %d bytes", limit)
	if response.ContentLength > limit {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the download was cut off after %d bytes: %w", len(content), err)
	case int64(len(content)) > limit:
		return nil, tooLarge
	case isWebPage(content):
		return nil, fmt.Errorf("%w: the server sent an HTML page; use the address of the raw file", ErrNoManifest)
	}
	return content, nil
}

// isWebPage goes by the content, because servers label YAML as anything.
func isWebPage(content []byte) bool {
	return strings.HasPrefix(http.DetectContentType(bytes.TrimPrefix(content, []byte("\ufeff"))), "text/html")
}
