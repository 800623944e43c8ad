package controlplane

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/endpoint"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/replication"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"

	"github.com/reeve/reeve/internal/cluster/node"
)

// addWorkloads adds the controllers of Pods and endpoints, with kube-controller-manager's defaults.
func (m *manager) addWorkloads(ctx context.Context) {
	const endpointsPerSlice = 100
	core, apps, batch := m.informers.Core().V1(), m.informers.Apps().V1(), m.informers.Batch().V1()
	pods := core.Pods()
	m.add(deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), pods, m.client))
	m.add(replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), pods, m.client, replicaset.BurstReplicas), nil)
	m.add(
		replication.NewReplicationManager(ctx, pods, core.ReplicationControllers(), m.client,
			replication.BurstReplicas), nil,
	)
	m.add(
		statefulset.NewStatefulSetController(ctx, pods, apps.StatefulSets(), core.PersistentVolumeClaims(),
			apps.ControllerRevisions(), m.client), nil,
	)
	m.add(daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), pods, core.Nodes(), m.client,
		flowcontrol.NewBackOff(time.Second, 15*time.Minute)))
	m.add(job.NewController(ctx, m.client, pods, batch.Jobs(), nil, nil))
	m.add(cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), m.client))
	m.add(ttlafterfinished.New(ctx, batch.Jobs(), m.client), nil)
	m.add(endpoint.NewEndpointController(ctx, pods, core.Services(), core.Endpoints(), m.client, 0), nil)
	m.add(
		endpointslice.NewController(ctx, pods, core.Services(), core.Nodes(),
			m.informers.Discovery().V1().EndpointSlices(), endpointsPerSlice, m.client, 0), nil,
	)

	eviction, err := tainteviction.New(ctx, m.client, pods, core.Nodes(), "taint-eviction-controller")
	m.err = errors.Join(m.err, err)
	m.loops = append(m.loops, eviction.Run)
}

// addVolumes adds the real binder, and a provisioner of volumes that hold nothing.
func (m *manager) addVolumes(ctx context.Context) {
	core, log := m.informers.Core().V1(), klog.FromContext(ctx)
	m.add(pvcprotection.NewPVCProtectionController(log, core.PersistentVolumeClaims(), core.Pods(), m.client))
	m.add(pvprotection.NewPVProtectionController(log, core.PersistentVolumes(), m.client))
	m.add(node.NewProvisioner(m.client, m.informers))
	m.add(node.NewReclaimer(m.client, m.informers))

	binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient:                m.client,
		SyncPeriod:                5 * time.Second,
		VolumeInformer:            core.PersistentVolumes(),
		ClaimInformer:             core.PersistentVolumeClaims(),
		ClassInformer:             m.informers.Storage().V1().StorageClasses(),
		PodInformer:               core.Pods(),
		NodeInformer:              core.Nodes(),
		EnableDynamicProvisioning: true,
	})
	m.err = errors.Join(m.err, err)
	m.loops = append(m.loops, binder.Run)
}
