<?php

declare(strict_types=1);

namespace RsIpc\Laravel;

use Illuminate\Contracts\Auth\Access\Gate;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Http\Request;
use RsIpc\Dashboard\Mount;
use RsIpc\Laravel\Operations\ApplicationScopes;
use Symfony\Component\HttpFoundation\Response;

/**
 * The dashboard, for a route that takes GET and POST. The gate `viewRsipc` decides who may use it. Without
 * that gate, only a developer's own browser may, in the environment `local`.
 */
final class DashboardController
{
    private const GATE = 'viewRsipc';

    public function __invoke(Request $request, Application $app, Gate $gate): Response
    {
        $mount = new Mount($request);
        if ($gate->has(self::GATE)) {
            $gate->authorize(self::GATE);
        } elseif ($app->environment('local') !== true || !$mount->isFromDeveloper()) {
            return $mount->refuse('The dashboard is closed. To open it, define the gate ' . self::GATE . '.');
        }
        $csrfToken = $request->hasSession() ? $request->session()->token() : '';
        return $mount->serve(Services::get($app, ApplicationScopes::class), $csrfToken);
    }
}
