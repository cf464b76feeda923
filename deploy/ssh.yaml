# Hosts that you reach by SSH. Fill in the addresses and the user; see docs/clusters.md.
cluster_name: rso
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2]

auth:
  ssh_user: rso
  ssh_private_key: ~/.ssh/rso-cluster  # `ray up` copies it to the head, so let it open nothing else

file_mounts:
  ~/.rso-ray/node.sh: deploy/node.sh

# Ray's default commands would end every Ray process of this user on the host.
head_start_ray_commands:
  # The second autoscaler does not start the workers of a fixed list. Without --num-cpus=0, the head solves too.
  - >-
    RAY_enable_autoscaler_v2=0 bash ~/.rso-ray/node.sh
    ray start --head --port=6379 --num-cpus=0 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - bash ~/.rso-ray/node.sh ray start --address=$RAY_HEAD_IP:6379
