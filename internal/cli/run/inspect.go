package run

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reeve/reeve/internal/inspect/history"
	"github.com/reeve/reeve/internal/operator"
)

// inspectFlags say where the records of runs are served, and how many are kept.
type inspectFlags struct {
	address string
	memory  resource.QuantityValue
}

func (f *inspectFlags) addTo(set *pflag.FlagSet) {
	f.memory.Quantity = *resource.NewQuantity(history.DefaultBudget, resource.BinarySI)
	set.StringVar(&f.address, "inspect-address", history.DefaultAddress,
		"loopback address that serves the records of runs; 0 means none")
	set.Var(&f.memory, "inspect-memory", "memory for the records of ended runs")
}

// serve has the operator's runs kept and served, and its Leases say where. Records is nil if they are not.
func (f *inspectFlags) serve(options *operator.Options, namespace string,
) (records *history.History, stop func(), err error) {
	if f.address == "0" || f.address == "" {
		return nil, func() {}, nil
	}
	address, err := history.LoopbackAddress(f.address)
	if err != nil {
		return nil, nil, fmt.Errorf("--inspect-address: %w", err)
	}
	if f.memory.Value() < history.MinBudget {
		return nil, nil, fmt.Errorf("--inspect-memory is %s, and must be at least 1Mi", f.memory.String())
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		options.Log.Info("running without `reeve inspect`: choose another --inspect-address", "error", err.Error())
		return nil, func() {}, nil
	}
	records = history.New(int(f.memory.Value()))
	options.Observers = append(options.Observers, records.Observer())

	host, _ := os.Hostname()
	labels := history.LeaseLabels(namespace, cmp.Or(os.Getenv("POD_NAME"), host), listener)
	options.Manager.LeaderElectionLabels = labels
	if options.Shard != nil {
		options.Shard.Labels = labels
	}
	options.Log.Info("serving records for `reeve inspect`", "address", listener.Addr().String())
	return records, history.Serve(listener, history.Handler(records)), nil
}
