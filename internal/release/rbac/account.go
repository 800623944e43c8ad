package rbac

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/reeve/reeve/internal/kube"
)

const (
	accountName      = "reeve-operator"
	accountNamespace = metav1.NamespaceSystem
	tokenLife        = 365 * 24 * time.Hour
	grantPoll        = 5 * time.Millisecond
	grantTimeout     = time.Minute
)

// Account is a ServiceAccount on a development cluster, with the permissions
// that an operator of all namespaces is installed with. It is safe for concurrent use.
type Account struct {
	admin  kubernetes.Interface
	config *rest.Config

	mu      sync.Mutex
	derived *Derived
	granted Rules
}

// NewAccount creates the account, or takes over an earlier one, and grants it the derived rules.
func NewAccount(ctx context.Context, admin *rest.Config, derived *Derived) (a *Account, err error) {
	a = &Account{config: rest.AnonymousClientConfig(admin)}
	if a.admin, err = kubernetes.NewForConfig(admin); err != nil {
		return nil, err
	}
	if a.config.BearerToken, err = a.create(ctx); err != nil {
		return nil, fmt.Errorf("create the operator's ServiceAccount: %w", err)
	}
	a.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return explainer{a, next} })
	return a, a.Set(ctx, derived)
}

func (a *Account) create(ctx context.Context) (token string, err error) {
	meta, accounts := metav1.ObjectMeta{Name: accountName}, a.admin.CoreV1().ServiceAccounts(accountNamespace)
	if _, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return "", err
	}
	_, err = a.admin.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: accountName},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: accountName}},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if request, err = accounts.CreateToken(ctx, accountName, request, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return request.Status.Token, nil
}

// Config returns the account's way into the cluster. A refusal of its requests names the missing rule.
func (a *Account) Config() *rest.Config { return rest.CopyConfig(a.config) }

// Set replaces the account's rules, and returns once the new ones hold.
func (a *Account) Set(ctx context.Context, derived *Derived) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.derived = derived
	return a.grant(ctx, derived.Rules)
}

func (a *Account) current() *Derived {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.derived
}

// Add is [Account.Set] of further rules. It sends nothing if the account has them.
func (a *Account) Add(ctx context.Context, rules Rules) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(rules.Without(a.granted).set) == 0 {
		return nil
	}
	return a.grant(ctx, a.granted.Union(rules))
}

func (a *Account) grant(ctx context.Context, rules Rules) error {
	// Updates of ClusterRoles may be unconditional, and create one that is missing.
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: accountName}, Rules: rules.Policy(Watched, ClusterWide)}
	if _, err := a.admin.RbacV1().ClusterRoles().Update(ctx, role, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("grant the operator its rules: %w", err)
	}
	added := rules.Without(a.granted)
	a.granted = rules
	// They are in one object, so any of them shows that the authorizer has all.
	for p := range added.set {
		if p.url == "" {
			return a.await(ctx, p)
		}
	}
	return nil
}

func (a *Account) await(ctx context.Context, p permission) error {
	resource, subresource, _ := strings.Cut(p.resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               serviceaccount.MakeUsername(accountNamespace, accountName),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Group: p.group, Resource: resource, Subresource: subresource, Name: p.name, Verb: p.verb},
	}}
	return wait.PollUntilContextTimeout(ctx, grantPoll, grantTimeout, true, func(ctx context.Context) (bool, error) {
		answer, err := a.admin.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	})
}

// missing returns the rules that a refused request lacks, with those that its next steps would.
func (a *Account) missing(r *http.Request) Rules {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := newNeeds()
	if use, ok := a.derived.useOf(r); ok {
		n.use(ClusterWide, use, a.derived.prunes(r))
		// A write begins with a read, and one paste should allow both.
		if session, err := kube.SessionOf(r.Context()); err == nil {
			if last := session.LastUse(); last.Resource != nil && last.GroupResource() == use.GroupResource() {
				n.use(ClusterWide, last, a.derived.prunes(r))
			}
		}
	}
	return n.rules().Without(a.granted)
}

// explainer adds the missing rules to the message of RBAC's refusals.
type explainer struct {
	account *Account
	next    http.RoundTripper
}

func (e explainer) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := e.next.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var status metav1.Status
	// Admission refuses with 403 too, but only RBAC's messages name the user.
	if json.Unmarshal(body, &status) == nil && strings.Contains(status.Message, serviceaccount.MakeUsername(accountNamespace, accountName)) {
		if lines := e.account.missing(r).Lines(); len(lines) > 0 {
			status.Message += fmt.Sprintf("; to allow it, add to %s:\n%s\n", ExtraFile, strings.Join(lines, "\n"))
			if body, err = json.Marshal(status); err != nil {
				return nil, err
			}
		}
	}
	explained := *response
	explained.Body, explained.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &explained, nil
}
