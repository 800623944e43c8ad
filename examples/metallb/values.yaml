DaemonSet/speaker:
  spec:
    template:
      spec:
        tolerations+:
          - {effect: NoSchedule, key: example.com/some-taint, operator: Exists}
