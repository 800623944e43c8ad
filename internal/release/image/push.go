package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/reeve/reeve/internal/version"
)

func registryOptions(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(logins()), remote.WithUserAgent("reeve/" + version.Version()),
	}
}

// Push uploads what the registry lacks, and logs its progress.
func (i *Image) Push(ctx context.Context, tag name.Tag, log func(string)) error {
	log("pushing " + tag.Name())
	updates, pushed := make(chan v1.Update), make(chan error)
	go func() {
		pushed <- remote.Push(tag, i.top, append(registryOptions(ctx), remote.WithProgress(updates))...)
	}()
	const mebibyte, step = 1 << 20, 4 << 20
	var last v1.Update
	var shown int64
	for {
		select {
		case update, open := <-updates:
			if !open {
				updates = nil
			} else if update.Error == nil {
				last = update
			}
			if last.Complete >= shown+step {
				shown = last.Complete
				log(fmt.Sprintf("pushed %.1f of %.1f MiB", float64(last.Complete)/mebibyte, float64(last.Total)/mebibyte))
			}
		case err := <-pushed:
			if err == nil {
				log(fmt.Sprintf("pushed %.1f MiB", float64(last.Total)/mebibyte))
			}
			return explainRefusal(err, tag)
		}
	}
}

func explainRefusal(err error, tag name.Tag) error {
	refusal, ok := errors.AsType[*transport.Error](err)
	if ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("%w\nThe registry refused the credentials: run `docker login %s`, or `podman login`",
			err, tag.RegistryStr())
	}
	return err
}
