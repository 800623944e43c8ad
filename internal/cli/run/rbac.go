package run

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// requireRBAC lets a request through if the API server knows its bearer token
// and allows that user the path. controller-runtime's own filter asks the same
// two questions, but links the API server's libraries, gRPC and CEL to do it.
func requireRBAC(config *rest.Config, client *http.Client) (server.Filter, error) {
	tokens, tokensErr := authenticationclient.NewForConfigAndClient(config, client)
	access, accessErr := authorizationclient.NewForConfigAndClient(config, client)
	gate := rbacGate{tokens, access}
	return func(log logr.Logger, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status, err := gate.judge(r.Context(), r)
			if err != nil {
				log.Error(err, "cannot review a request for metrics")
			}
			if status == http.StatusOK {
				next.ServeHTTP(w, r)
			} else {
				http.Error(w, http.StatusText(status), status)
			}
		}), nil
	}, errors.Join(tokensErr, accessErr)
}

type rbacGate struct {
	tokens authenticationclient.TokenReviewsGetter
	access authorizationclient.SubjectAccessReviewsGetter
}

func (g rbacGate) judge(ctx context.Context, r *http.Request) (status int, err error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return http.StatusUnauthorized, nil
	}
	claim := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	who, err := g.tokens.TokenReviews().Create(ctx, claim, metav1.CreateOptions{})
	if err != nil {
		return http.StatusInternalServerError, err
	}
	if !who.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}
	user := who.Status.User
	question := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		NonResourceAttributes: &authorizationv1.NonResourceAttributes{
			Path: r.URL.Path, Verb: strings.ToLower(r.Method),
		},
	}
	for key, values := range user.Extra {
		question.Extra[key] = authorizationv1.ExtraValue(values)
	}
	review := &authorizationv1.SubjectAccessReview{Spec: question}
	answer, err := g.access.SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return http.StatusInternalServerError, err
	}
	if !answer.Status.Allowed {
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}
