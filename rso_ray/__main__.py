from rso_ray.cli import main

main()
