! One call path through each kind of procedure, from `step` down to `meet` in call_fortran.c.
module mesh
    implicit none
    interface
        subroutine meet() bind(c)
        end subroutine
        module subroutine smooth()
        end subroutine
    end interface
contains
    subroutine exchange()
        call pack_halo()
    contains
        subroutine pack_halo()
            call meet()
        end subroutine
    end subroutine
end module

submodule (mesh) smoothing
contains
    module subroutine smooth()
        call relax()
    end subroutine

    subroutine relax()
        call exchange()
    end subroutine
end submodule

subroutine step()
    use mesh
    call smooth()
end subroutine
