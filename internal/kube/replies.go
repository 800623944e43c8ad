package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/reeve/reeve/internal/budget"
)

// wholeReply marks the context of a request whose reply is read into memory, unlike a watch or a log.
type wholeReply struct{}

// chargedReplies reads such replies within the budget of the run that asked.
type chargedReplies struct{ next http.RoundTripper }

func chargingReply(ctx context.Context) context.Context {
	if budget.Of(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, wholeReply{}, true)
}

func (t chargedReplies) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if request.Context().Value(wholeReply{}) == nil {
		return t.next.RoundTrip(request)
	}
	body, err := budget.ReadAll(request.Context(), func() (io.ReadCloser, error) {
		response, err = t.next.RoundTrip(request) //nolint:bodyclose // ReadAll closes it.
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
