package web

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
)

// watchedBody ends an exchange when the server stays silent for too long.
type watchedBody struct {
	ctx      context.Context
	patience time.Duration
	timer    *time.Timer
	reader   io.Reader
	raw      io.Closer
	finish   func()
}

func watch(ctx context.Context, patience time.Duration) (context.Context, *watchedBody) {
	resume := module.Waiting(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(patience, func() { cancel(fmt.Errorf("timed out after %v", patience)) })
	return ctx, &watchedBody{ctx: ctx, patience: patience, timer: timer, finish: sync.OnceFunc(func() {
		timer.Stop()
		cancel(nil)
		resume()
	})}
}

// wrap makes b the response's body.
func (b *watchedBody) wrap(response *http.Response, decompress bool) error {
	b.reader, b.raw, response.Body = response.Body, response.Body, b
	if !decompress || !strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		return nil
	}
	unzipped, err := gzip.NewReader(b.reader)
	if err == nil {
		b.reader = unzipped
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (b *watchedBody) Read(data []byte) (int, error) {
	b.timer.Reset(b.patience)
	n, err := b.reader.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.finish()
	if b.raw == nil {
		return nil
	}
	return b.raw.Close()
}
