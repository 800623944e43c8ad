package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func init() { register("rabbitmq", benchRabbitMQ) }

const (
	queueExample   = "examples/rabbitmq-queue"
	brokerPort     = 15690
	queueNamespace = "default"
)

var rmqQueues = kindOf("rabbitmq.example.com/v1", "RmqQueue")

// benchRabbitMQ measures the queue operator against a real broker.
func benchRabbitMQ(b *Bench) (err error) {
	if _, err := exec.LookPath("rabbitmq-server"); err != nil {
		b.Skip("the queue operator", "rabbitmq-server is not on PATH")
		return nil
	}
	reeve, err := b.reeveIn(queueExample)
	if err != nil {
		return err
	}
	if err := b.broker("start"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.broker("stop")) }()
	for _, measure := range []func(*Cluster, contender) error{(*Cluster).queuePassCost, (*Cluster).queueAmongFailures} {
		if err := b.WithCluster(queueExample, func(c *Cluster) error { return measure(c, reeve) }); err != nil {
			return err
		}
	}
	return nil
}

// broker ignores an interrupt of the benchmark, after which the broker must still be stopped.
func (b *Bench) broker(verb string) error {
	cmd := exec.Command(filepath.Join(queueExample, "broker.sh"), verb)
	cmd.Env = append(os.Environ(), fmt.Sprint("BROKER_PORT=", brokerPort), "BROKER_DIR="+filepath.Join(b.Dir, "broker"))
	_, err := Measure(cmd)
	return err
}

func (c *Cluster) createLogin(name string, port int) error {
	return c.Create(secrets, queueNamespace, name, map[string]any{
		"stringData": map[string]any{
			"url": fmt.Sprint("http://127.0.0.1:", port), "username": "demo", "password": "only-on-loopback",
		},
	})
}

// createQueues makes resources that are named after their Secret, and returns how long they took to satisfy done.
func (c *Cluster) createQueues(
	secret string, count int, done func(*unstructured.Unstructured) bool,
) (time.Duration, error) {
	return c.Time(rmqQueues, queueNamespace, count, done, func() error {
		return inParallel(0, count, func(i int) error {
			return c.Create(rmqQueues, queueNamespace, fmt.Sprint(secret, "-", i), map[string]any{
				"metadata": map[string]any{
					"annotations": map[string]any{"ansible.sdk.operatorframework.io/reconcile-period": shortPeriod.String()},
				},
				"spec": map[string]any{
					"vhost": "/", "exchange": "bench", "routingKey": "key", "secretConfig": map[string]any{"name": secret},
				},
			})
		})
	})
}

// queuePassCost counts the CPU of the operator and of ansible-playbook, and for neither that of the servers.
func (c *Cluster) queuePassCost(reeve contender) error {
	var ours steady
	_, err := c.WithOperator(reeve, shortPeriod, func(o *Operator) (err error) {
		if err = c.createLogin("steady", brokerPort); err != nil {
			return err
		}
		if _, err = c.createQueues("steady", c.Size(100, 20), isReady); err == nil {
			ours, err = o.Steady(time.Duration(c.Size(5, 2))*time.Second, time.Duration(c.Size(20, 6))*time.Second)
		}
		return err
	})
	if err != nil {
		return err
	}
	row := Row{What: "CPU of a no-change pass", Value: ours.cpu * 1000, Unit: "ms"}
	if program, err := exec.LookPath("ansible-playbook"); err != nil {
		c.Skip("against ansible-playbook", "it is not on PATH")
	} else {
		usage, err := c.playbookCost(program, filepath.Join(queueExample, "roles", "rmqqueue"),
			rmqQueues, queueNamespace, "steady-0")
		if err != nil {
			return err
		}
		row.Against, row.Baseline, row.AtMost = "ansible-playbook with community.rabbitmq", inMilliseconds(usage.CPU), 1.0/500
	}
	c.Report(row)
	return nil
}

// queueAmongFailures adds a sound resource as soon as the others have all run, while their retries are still frequent.
func (c *Cluster) queueAmongFailures(reeve contender) error {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, err = c.WithOperator(reeve, shortPeriod, func(*Operator) error {
		if err := errors.Join(closed.Close(), c.createLogin("dead", closed.Addr().(*net.TCPAddr).Port),
			c.createLogin("live", brokerPort)); err != nil {
			return err
		}
		count := c.Size(200, 20)
		hasRun := func(object *unstructured.Unstructured) bool { return object.Object["status"] != nil }
		if _, err := c.createQueues("dead", count, hasRun); err != nil {
			return err
		}
		took, err := c.createQueues("live", 1, isReady)
		if err == nil {
			c.Report(Row{
				What:  fmt.Sprintf("time to Ready, while %d resources aim at a closed port", count),
				Value: took.Seconds(), Unit: "s", AtMost: 2,
			})
		}
		return err
	})
	return err
}
