from gpudibs_agent.shell.main import main

main()
