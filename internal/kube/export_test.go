package kube

import "time"

// The quick way to find a patch needless, and the plain one.
var Contains, ChangesNothing = contains, changesNothing

// SetNoopLife, AlwaysPack and SetMemoryLimit are for a cluster that has had no session.
func (c *Cluster) SetNoopLife(life time.Duration) { c.noopLife = life }

func (c *Cluster) AlwaysPack() { c.packAbove = 0 }

func (c *Cluster) SetMemoryLimit(bytes int64) { c.maxRemembered = bytes }

// Remembered returns the bytes of objects that the cluster holds.
func (c *Cluster) Remembered() int64 { return c.remembered.Load() }
