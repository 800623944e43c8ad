package harness

import (
	"bytes"
	"context"
	"crypto/rand"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	accountName      = "reeve-operator"
	accountNamespace = metav1.NamespaceSystem
	accountUser      = serviceaccount.ServiceAccountUsernamePrefix + accountNamespace + ":" + accountName
	tokenLife        = 365 * 24 * time.Hour
	grantPoll        = 5 * time.Millisecond
	grantTimeout     = time.Minute
)

// Policy says what an [Account] may do. It is called from several goroutines.
type Policy interface {
	// Rules returns those of the account's ClusterRole.
	Rules() []rbacv1.PolicyRule
	// Learn is shown each request before it is sent, and reports whether the rules have grown for it.
	Learn(*http.Request) bool
	// Advice says what would allow a request that RBAC refused, or is "".
	Advice(*http.Request) string
}

// Account is a ServiceAccount that holds an operator to a policy. It is safe for concurrent use.
type Account struct {
	// Config is the account's way into the cluster. A refusal of its requests ends in the policy's advice.
	Config *rest.Config

	admin  kubernetes.Interface
	policy Policy
	// mu keeps requests back from when the rules change until the server has the new ones.
	mu sync.Mutex
}

// NewAccount creates the account, or takes over an earlier one, and grants it the policy's rules.
func NewAccount(ctx context.Context, admin *rest.Config, policy Policy) (a *Account, err error) {
	a = &Account{Config: rest.AnonymousClientConfig(admin), policy: policy}
	if a.admin, err = kubernetes.NewForConfig(admin); err != nil {
		return nil, err
	}
	if a.Config.BearerToken, err = a.create(ctx); err != nil {
		return nil, fmt.Errorf("create the operator's ServiceAccount: %w", err)
	}
	a.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return accountTransport{a, next} })
	return a, a.Update(ctx)
}

func (a *Account) create(ctx context.Context) (token string, err error) {
	meta, accounts := metav1.ObjectMeta{Name: accountName}, a.admin.CoreV1().ServiceAccounts(accountNamespace)
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return "", err
	}
	_, err = a.admin.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: accountName},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: accountName}},
	}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(tokenLife.Seconds()))
	if request, err = accounts.CreateToken(ctx, accountName, request, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	return request.Status.Token, nil
}

// Update gives the account the policy's present rules, and returns once they hold.
func (a *Account) Update(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.grant(ctx)
}

func (a *Account) grant(ctx context.Context) error {
	// A rule that allows nothing real, and is new each time, shows when the authorizer has this version.
	marker := &authorizationv1.NonResourceAttributes{Path: "/reeve/" + rand.Text(), Verb: "get"}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: accountName}, Rules: a.policy.Rules()}
	role.Rules = append(role.Rules, rbacv1.PolicyRule{NonResourceURLs: []string{marker.Path}, Verbs: []string{"get"}})
	// Updates of ClusterRoles may be unconditional, and create one that is missing.
	if _, err := a.admin.RbacV1().ClusterRoles().Update(ctx, role, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("grant the operator its rules: %w", err)
	}
	review := &authorizationv1.SubjectAccessReview{}
	review.Spec.User, review.Spec.NonResourceAttributes = accountUser, marker
	return wait.PollUntilContextTimeout(ctx, grantPoll, grantTimeout, true, func(ctx context.Context) (bool, error) {
		answer, err := a.admin.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	})
}

func (a *Account) learn(r *http.Request) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.policy.Learn(r) {
		return nil
	}
	return a.grant(context.WithoutCancel(r.Context()))
}

type accountTransport struct {
	account *Account
	next    http.RoundTripper
}

func (t accountTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.account.learn(r); err != nil {
		return nil, err
	}
	response, err := t.next.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && aboutPermissions(status.Message) {
		status.Message += t.account.policy.Advice(r)
		if body, err = json.Marshal(status); err != nil {
			return nil, err
		}
	}
	advised := *response
	advised.Body, advised.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	// A child process is sent these headers as they are.
	advised.Header.Del("Content-Length")
	return &advised, nil
}

// aboutPermissions tells the refusals of RBAC and of the plugin for owner references from those of other admission.
func aboutPermissions(message string) bool {
	return strings.Contains(message, accountUser) || strings.Contains(message, "a resource you can't")
}
