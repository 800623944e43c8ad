// Package inspect is the side of `reeve inspect`, pause, resume and rerun that
// runs on the user's machine: it finds an operator's records, and shows them.
package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reeve/reeve/internal/inspect/history"
)

const requestTimeout = 30 * time.Second

// client reads one operator's records over HTTP.
type client struct {
	// name says in errors who was asked.
	name      string
	address   string
	transport http.RoundTripper
}

// At returns the records of the operator that serves them at HOST:PORT.
func At(address string) history.Source {
	address = strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/")
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return &client{name: "the operator at " + address, address: address, transport: &http.Transport{}}
}

func (c *client) Resources(ctx context.Context) ([]history.Resource, error) {
	return ask[[]history.Resource](ctx, c, http.MethodGet, history.ResourcesPath, nil)
}

func (c *client) Runs(ctx context.Context, query history.Query) (*history.Runs, error) {
	body, err := json.Marshal(query)
	if err != nil {
		return nil, err
	}
	return ask[*history.Runs](ctx, c, http.MethodPost, history.RunsPath, body)
}

func ask[T any](ctx context.Context, c *client, method, path string, body []byte) (answer T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set(history.Header, "1")
	response, err := (&http.Client{Transport: c.transport, Timeout: requestTimeout}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return answer, fmt.Errorf("cannot reach %s: %w", c.name, failure.Err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusGone:
		return answer, history.ErrNotFound
	default:
		text, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return answer, fmt.Errorf("%s answered %s: %q", c.name, response.Status, bytes.TrimSpace(text))
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s did not answer with records: %w", c.name, err)
	}
	return answer, nil
}
