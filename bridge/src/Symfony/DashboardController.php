<?php

declare(strict_types=1);

namespace RsIpc\Symfony;

use RsIpc\Dashboard\Mount;
use RsIpc\Operations\Scopes;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Security\Core\Authorization\AuthorizationCheckerInterface;
use Symfony\Component\Security\Core\Exception\AccessDeniedException;

/**
 * The service `rsipc.dashboard`. The setting `dashboard_role` decides who may use it. Without that, only a
 * developer's own browser may, in the environment `dev`.
 *
 * @internal
 */
final class DashboardController
{
    public function __construct(
        private readonly Scopes $scopes,
        private readonly string $environment,
        private readonly ?string $role,
        private readonly ?AuthorizationCheckerInterface $security,
    ) {
    }

    public function __invoke(Request $request): Response
    {
        $mount = new Mount($request);
        if ($this->role === null) {
            return $this->environment === 'dev' && $mount->isFromDeveloper()
                ? $mount->serve($this->scopes)
                : $mount->refuse('The dashboard is closed. To open it, set rsipc.dashboard_role.');
        }
        if ($this->security === null) {
            return $mount->refuse('rsipc.dashboard_role needs the SecurityBundle: install symfony/security-bundle.');
        }
        // The firewall turns this into its login page or a 403.
        return $this->security->isGranted($this->role)
            ? $mount->serve($this->scopes)
            : throw new AccessDeniedException();
    }
}
